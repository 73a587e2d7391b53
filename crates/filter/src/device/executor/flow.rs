//! Moves frame sets through a plan's paces, and says which section is to run next.
//!
//! Demand starts at the outputs and goes upstream through whatever is starved, so an input is asked
//! for a frame only when one is needed, and a source of frames runs no further than that. A node also
//! runs without demand while its readers are starved, so that frames are dropped as early as they can be.

use anyhow::{Context, Result};

use crate::plan::{Action, FrameSet, Length, Pacer, Plan, Port, Queue, Section, Stall, Step};

pub struct Flow {
    /// Each comes after those that feed it.
    nodes: Vec<Node>,
    pause: Option<Pause>,
    /// The sections that have ended, until the executor takes note of them.
    pub ended_sections: Vec<usize>,
}

struct Node {
    /// For a section, this is its first outlet.
    port: Port,
    pacer: Option<(Box<dyn Pacer>, String)>,
    /// The node that feeds each queue.
    feeders: Vec<usize>,
    queues: Vec<Queue>,
    readers: Vec<Reader>,
    /// Whether it is in demand for its own sake, because it makes an output or reports.
    is_sink: bool,
    is_wanted: bool,
    /// The time of the latest set that its section has run on.
    reached: Option<i64>,
    has_ended: bool,
}

#[derive(Clone, Copy)]
struct Reader {
    outlet: usize,
    node: usize,
    queue: usize,
}

/// A pause that is on its way through the nodes.
#[derive(Clone, Copy)]
struct Pause {
    /// The next node to release its held frame.
    node: usize,
    next_pts: Option<i64>,
}

pub enum Progress {
    /// This section is to run, and its results are to be emitted.
    Run(usize, FrameSet),
    Moved,
    /// Nothing can move until an input has another frame.
    Stuck,
}

impl Flow {
    /// `plan` must have been lowered.
    pub fn new(plan: &Plan) -> Self {
        let mut flow = Self { nodes: Vec::new(), pause: None, ended_sections: Vec::new() };
        let working = plan.sections.iter().enumerate().filter(|(_, it)| !it.steps.is_empty());
        let sections = working.map(|(section, _)| Port::Outlet { section, outlet: 0 });
        for port in plan.inputs.keys().map(|&number| Port::Input(number)).chain(sections) {
            flow.add(plan, port);
        }
        // A section whose frames nobody takes still runs for its reports.
        for node in flow.nodes.iter_mut().filter(|node| node.readers.is_empty()) {
            if let Port::Outlet { section, .. } = node.port {
                let Section { steps, length, .. } = &plan.sections[section];
                let reports =
                    |step: &Step| matches!(&step.action, Action::ReadBack(it) if it.name.is_some());
                node.is_sink |= steps.iter().any(reports) && *length != Length::Endless;
            }
        }
        flow
    }

    fn find(&self, port: Port) -> Option<usize> {
        self.nodes.iter().position(|node| node.port == split(port).0)
    }

    /// Returns the index of the node behind a port, after adding it and its feeders if need be.
    fn add(&mut self, plan: &Plan, port: Port) -> usize {
        if let Some(index) = self.find(port) {
            return index;
        }
        let (sources, pacer, is_sink) = match port {
            Port::Input(_) => (Vec::new(), None, false),
            Port::Pace(index) => {
                let pace = &plan.paces[index];
                (pace.sources.clone(), Some((pace.start(), pace.owner.clone())), false)
            }
            Port::Outlet { section, .. } => {
                let section = &plan.sections[section];
                let only_reports = section.outlets.is_empty() && section.length != Length::Endless;
                (
                    vec![section.source],
                    None,
                    only_reports || section.outlets.iter().any(|it| it.output.is_some()),
                )
            }
        };
        let feeders: Vec<_> = sources.iter().map(|&source| self.add(plan, source)).collect();
        let node = self.nodes.len();
        for (queue, (&feeder, &source)) in feeders.iter().zip(&sources).enumerate() {
            self.nodes[feeder].readers.push(Reader { outlet: split(source).1, node, queue });
        }
        let (port, queues) = (split(port).0, (0..feeders.len()).map(Queue::new).collect());
        self.nodes.push(Node {
            port,
            pacer,
            feeders,
            queues,
            readers: Vec::new(),
            is_sink,
            is_wanted: false,
            reached: None,
            has_ended: false,
        });
        node
    }

    pub fn emit(&mut self, port: Port, set: &FrameSet) {
        let Some(index) = self.find(port) else { return };
        self.each_reader(index, |outlet, queue| {
            if outlet == split(port).1 {
                queue.push(set.clone());
            }
        });
    }

    /// Tells the pacers the time of a frame that has come in.
    pub fn announce(&mut self, time: i64, is_first: bool) {
        for (pacer, _) in self.nodes.iter_mut().flat_map(|node| &mut node.pacer) {
            if is_first {
                pacer.begin(time);
            }
            pacer.tick(time);
        }
    }

    pub fn end_input(&mut self, number: usize) {
        if let Some(index) = self.find(Port::Input(number)) {
            self.end(index);
        }
    }

    /// Has each pacer let go of a frame that only waits for the next.
    pub fn pause(&mut self, next_pts: Option<i64>) {
        self.pause = Some(Pause { node: 0, next_pts });
    }

    /// The inputs that are needed for the flow to move, once it is stuck.
    pub fn wanted_inputs(&self) -> Vec<usize> {
        self.inputs(|node| node.is_wanted && !node.has_ended)
    }

    /// The inputs that have ended, or whose frames nothing reads any more.
    pub fn ended_inputs(&self) -> Vec<usize> {
        self.inputs(|node| node.has_ended)
    }

    pub fn is_finished(&self) -> bool {
        self.nodes.iter().all(|node| node.has_ended || !node.is_sink)
    }

    /// Makes one move. The output that is furthest behind goes first, so that one which needs no
    /// input cannot starve the others.
    pub fn advance(&mut self) -> Result<Progress> {
        let sinks = self.nodes.iter().enumerate().filter(|(_, it)| it.is_sink && !it.has_ended);
        if sinks.clone().count() > 1
            && let Some((last, _)) = sinks.min_by_key(|(_, node)| node.reached)
            && let Some(progress) = self.make_move(Some(last))?
        {
            return Ok(progress);
        }
        Ok(self.make_move(None)?.unwrap_or_else(|| self.pause_next()))
    }

    /// Moves as far downstream as it can, and with `only_for` just what that node needs.
    fn make_move(&mut self, only_for: Option<usize>) -> Result<Option<Progress>> {
        for (index, node) in self.nodes.iter_mut().enumerate() {
            node.is_wanted = only_for.map_or(node.is_sink, |only| only == index);
        }
        for index in (0..self.nodes.len()).rev() {
            let node = &self.nodes[index];
            let queues = node.readers.iter().map(|it| &self.nodes[it.node].queues[it.queue]);
            let mut open = queues.filter(|queue| !queue.is_closed()).peekable();
            if node.has_ended || (open.peek().is_none() && !node.is_sink) {
                self.end(index);
                continue;
            }
            if !node.is_wanted
                && (only_for.is_some() || node.feeders.is_empty() || !open.all(Queue::is_starved))
            {
                continue;
            }
            let Node { port, pacer, queues, .. } = &mut self.nodes[index];
            let pulled = match (pacer, queues.as_mut_slice()) {
                (Some((pacer, _)), queues) => pacer.next(queues),
                (None, [queue]) => queue.take(),
                (None, _) => continue,
            };
            match (pulled, *port) {
                (Ok(Some(set)), Port::Outlet { section, .. }) => {
                    self.nodes[index].reached = Some(set.time());
                    return Ok(Some(Progress::Run(section, set)));
                }
                (Ok(Some(set)), port) => self.emit(port, &set),
                (Ok(None), _) => self.end(index),
                (Err(Stall::Starved(queue)), _) => {
                    let Node { is_wanted, ref feeders, .. } = self.nodes[index];
                    let feeder = feeders[queue];
                    self.nodes[feeder].is_wanted |= is_wanted;
                    continue;
                }
                (Err(Stall::Failed(error)), _) => {
                    let owner = self.nodes[index].pacer.as_ref().map(|(_, owner)| owner.clone());
                    return Err(error).context(owner.unwrap_or_default());
                }
            }
            return Ok(Some(Progress::Moved));
        }
        Ok(None)
    }

    fn pause_next(&mut self) -> Progress {
        let Some(Pause { node: index, next_pts }) = self.pause.take() else {
            return Progress::Stuck;
        };
        let Some(node) = self.nodes.get_mut(index) else { return Progress::Stuck };
        node.pacer.iter_mut().for_each(|(pacer, _)| pacer.pause(next_pts));
        self.each_reader(index, |_, queue| queue.pause());
        self.pause = Some(Pause { node: index + 1, next_pts });
        Progress::Moved
    }

    fn end(&mut self, index: usize) {
        let node = &mut self.nodes[index];
        if !std::mem::replace(&mut node.has_ended, true) {
            if let Port::Outlet { section, .. } = node.port {
                self.ended_sections.push(section);
            }
            node.pacer = None;
            node.queues.iter_mut().for_each(Queue::close);
            self.each_reader(index, |_, queue| queue.end());
        }
    }

    fn each_reader(&mut self, index: usize, mut visit: impl FnMut(usize, &mut Queue)) {
        let (before, after) = self.nodes.split_at_mut(index + 1);
        for reader in &before[index].readers {
            visit(reader.outlet, &mut after[reader.node - index - 1].queues[reader.queue]);
        }
    }

    fn inputs(&self, test: impl Fn(&Node) -> bool) -> Vec<usize> {
        let number =
            |node: &Node| if let Port::Input(number) = node.port { Some(number) } else { None };
        self.nodes.iter().filter(|node| test(node)).filter_map(number).collect()
    }
}

/// Returns the port that stands for a node, and which of the node's outlets this is.
fn split(port: Port) -> (Port, usize) {
    match port {
        Port::Outlet { section, outlet } => (Port::Outlet { section, outlet: 0 }, outlet),
        other => (other, 0),
    }
}
