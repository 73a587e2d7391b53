// Sends a frame with analytics results through the chain in its argument, and prints what comes out.
#include <gst/analytics/analytics.h>
#include <gst/app/app.h>
#include <stdio.h>

#define WIDTH 64
#define HEIGHT 48

static void add_object(GstAnalyticsRelationMeta *meta, const char *type, int x, int y, const char *class, int track) {
    GstAnalyticsMtd object, classes, tracking;
    gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string(type), x, y, 16, 8, 0.75, &object);
    gst_analytics_relation_meta_add_one_cls_mtd(meta, 0.5, g_quark_from_string(class), &classes);
    gst_analytics_relation_meta_add_tracking_mtd(meta, track, 0, &tracking);
    gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, object.id, classes.id);
    gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_IS_PART_OF, tracking.id, object.id);
}

static void print_results(GstAnalyticsRelationMeta *meta) {
    GstAnalyticsMtd result, other;
    for (gpointer state = NULL; gst_analytics_relation_meta_iterate(meta, &state, 0, &result);) {
        const GstAnalyticsMtdType kind = gst_analytics_mtd_get_mtd_type(&result);
        if (kind == gst_analytics_od_mtd_get_mtd_type()) {
            int x, y, width, height;
            float confidence;
            gst_analytics_od_mtd_get_location(&result, &x, &y, &width, &height, &confidence);
            const char *type = g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&result));
            printf("%s %d,%d %dx%d %g", type, x, y, width, height, confidence);
        } else if (kind == gst_analytics_cls_mtd_get_mtd_type()) {
            printf("%s", g_quark_to_string(gst_analytics_cls_mtd_get_quark(&result, 0)));
        } else {
            guint64 track;
            GstClockTime first, last;
            gboolean is_lost;
            gst_analytics_tracking_mtd_get_info(&result, &track, &first, &last, &is_lost);
            printf("track %d", (int)track);
        }
        for (gpointer inner = NULL; gst_analytics_relation_meta_iterate(meta, &inner, 0, &other);) {
            const int relation = gst_analytics_relation_meta_get_relation(meta, result.id, other.id);
            if (relation) printf(" -%d-> %u", relation, other.id);
        }
        printf("; ");
    }
}

int main(int count, char **arguments) {
    gst_init(&count, &arguments);
    GstElement *pipeline = gst_parse_launch(
        "appsrc name=in format=time caps=video/x-raw,format=GRAY8,width=64,height=48,framerate=1/1"
        " ! clfilter name=filter ! appsink name=out sync=false", NULL);
    g_object_set(gst_bin_get_by_name(GST_BIN(pipeline), "filter"), "chain", arguments[1], NULL);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);

    GstBuffer *frame = gst_buffer_new_allocate(NULL, WIDTH * HEIGHT, NULL);
    gst_buffer_memset(frame, 0, 255, WIDTH * HEIGHT);
    GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta(frame);
    add_object(meta, "car", 40, 32, "red", 7);
    add_object(meta, "face", 4, 8, "smiling", 9);
    GstAnalyticsMtd scene;
    gst_analytics_relation_meta_add_one_cls_mtd(meta, 1, g_quark_from_string("street"), &scene);
    gst_app_src_push_buffer(GST_APP_SRC(gst_bin_get_by_name(GST_BIN(pipeline), "in")), frame);

    GstAppSink *sink = GST_APP_SINK(gst_bin_get_by_name(GST_BIN(pipeline), "out"));
    GstSample *sample = gst_app_sink_try_pull_sample(sink, 120 * GST_SECOND);
    if (!sample) return 1;
    frame = gst_sample_get_buffer(sample);
    if ((meta = gst_buffer_get_analytics_relation_meta(frame))) print_results(meta);
    GstMapInfo map;
    gst_buffer_map(frame, &map, GST_MAP_READ);
    int black = 0;
    for (gsize index = 0; index < map.size; index++) black += map.data[index] == 0;
    printf("%d black", black);
    gst_buffer_unmap(frame, &map);
    gst_sample_unref(sample);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    return 0;
}
