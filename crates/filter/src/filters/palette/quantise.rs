//! Choosing a few colours to stand for many, with the least squared error in RGB.
//!
//! The cluster with the largest variance is split until there are enough. A few rounds of k-means
//! then move each colour to the middle of those that are nearest to it.

use std::array::from_fn;

const ROUNDS: usize = 2;

type Colour = [f32; 3];

#[derive(Clone, Copy)]
struct Point {
    colour: Colour,
    weight: f32,
}

/// The weighted sums over some points.
#[derive(Clone, Copy, Default)]
struct Moments {
    weight: f64,
    sums: [f64; 3],
    squares: [f64; 3],
}

impl Moments {
    fn add(&mut self, Point { colour, weight }: &Point) {
        self.weight += f64::from(*weight);
        for (axis, value) in colour.iter().enumerate() {
            let weighted = f64::from(*value) * f64::from(*weight);
            self.sums[axis] += weighted;
            self.squares[axis] += weighted * f64::from(*value);
        }
    }

    fn mean(&self) -> Colour {
        self.sums.map(|sum| (sum / self.weight) as f32)
    }
}

struct Cluster<'a> {
    points: &'a mut [Point],
    mean: Colour,
    /// The axis with the largest squared error, and that error.
    axis: usize,
    error: f64,
}

impl<'a> Cluster<'a> {
    fn new(points: &'a mut [Point]) -> Self {
        let mut all = Moments::default();
        points.iter().for_each(|point| all.add(point));
        let errors: [f64; 3] = from_fn(|it| all.squares[it] - all.sums[it].powi(2) / all.weight);
        let axis = (0..3).max_by(|&a, &b| errors[a].total_cmp(&errors[b])).unwrap_or(0);
        Self { points, mean: all.mean(), axis, error: errors[axis] }
    }

    /// Moves the points below the mean to the front, and returns their number.
    fn partition(&mut self) -> usize {
        let mut below = 0;
        for index in 0..self.points.len() {
            let is_below = self.points[index].colour[self.axis] < self.mean[self.axis];
            self.points.swap(index, below);
            below += usize::from(is_below);
        }
        below
    }
}

/// Returns at most `count` colours for these, each of which has a positive weight.
pub fn choose(colours: impl Iterator<Item = ([i32; 3], f32)>, count: usize) -> Vec<[u8; 3]> {
    let point =
        |(colour, weight): ([i32; 3], _)| Point { colour: colour.map(|it| it as f32), weight };
    let mut points = Vec::from_iter(colours.map(point));
    let mut means = split(&mut points, count);
    for _ in 0..ROUNDS {
        means = refined(&points, means);
    }
    means.into_iter().map(|mean| mean.map(|it| it.round() as u8)).collect()
}

/// Leaves the points of each cluster side by side.
fn split(points: &mut [Point], count: usize) -> Vec<Colour> {
    let (mut open, mut means) = (vec![Cluster::new(points)], Vec::new());
    while open.len() + means.len() < count
        && let Some(worst) =
            (0..open.len()).max_by(|&a, &b| open[a].error.total_cmp(&open[b].error))
    {
        let mut cluster = open.swap_remove(worst);
        match cluster.partition() {
            below if below == 0 || below == cluster.points.len() => means.push(cluster.mean),
            below => {
                open.extend(<[_; 2]>::from(cluster.points.split_at_mut(below)).map(Cluster::new))
            }
        }
    }
    means.extend(open.iter().map(|cluster| cluster.mean));
    means
}

fn brightness(colour: &Colour) -> f32 {
    colour[0] + colour[1] + colour[2]
}

fn squared_distance(a: &Colour, b: &Colour) -> f32 {
    (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) + (a[2] - b[2]) * (a[2] - b[2])
}

/// One round of k-means. A mean that is nearest to no point is dropped.
fn refined(points: &[Point], mut means: Vec<Colour>) -> Vec<Colour> {
    means.sort_by(|a, b| brightness(a).total_cmp(&brightness(b)));
    let (mut clusters, mut nearest) = (vec![Moments::default(); means.len()], 0);
    for point in points {
        // The search goes outward from the last point's mean, until brightness rules out the rest.
        let (own, start) = (brightness(&point.colour), nearest);
        let mut least = squared_distance(&point.colour, &means[start]);
        let mut visit = |index: usize, way: f32| {
            let distance = squared_distance(&point.colour, &means[index]);
            if distance < least {
                (least, nearest) = (distance, index);
            }
            let gap = (brightness(&means[index]) - own) * way;
            gap > 0.0 && gap * gap > 3.0 * least
        };
        _ = (start + 1..means.len()).any(|index| visit(index, 1.0));
        _ = (0..start).rev().any(|index| visit(index, -1.0));
        clusters[nearest].add(point);
    }
    clusters.iter().filter(|cluster| cluster.weight > 0.0).map(Moments::mean).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_group_of_colours_gets_its_weighted_mean() {
        let groups = [
            ([0, 0, 0], 3.0),
            ([4, 0, 8], 1.0),
            ([200, 0, 0], 1.0),
            ([0, 90, 90], 5.0),
            ([0, 96, 90], 1.0),
        ];
        let mut chosen = choose(groups.into_iter(), 3);
        chosen.sort();
        assert_eq!(chosen, [[0, 91, 90], [1, 0, 2], [200, 0, 0]]);
        assert_eq!(choose(groups.into_iter().chain(groups), 200).len(), groups.len());
    }
}
