// A plugin of codecs that claim to be hardware. Each wraps a software codec, and those that
// FAILING_CODECS names fail at their first frame, or at their tenth if it also says "late".
#include <gst/gst.h>
#include <string.h>

#define PACKAGE "stand-ins"

typedef struct {
    const char *name, *class, *inner, *takes, *gives;
} Codec;

#define DECODER "Codec/Decoder/Video/Hardware"
#define ENCODER "Codec/Encoder/Video/Hardware"
#define H264 "video/x-h264, stream-format=byte-stream, alignment=au"

static const Codec CODECS[] = {
    {"vah264dec", DECODER, "avdec_h264", H264, "video/x-raw"},
    {"vah264enc", ENCODER, "x264enc", "video/x-raw, format=NV12", H264},
    {"vah264lpenc", ENCODER, "x264enc", "video/x-raw, format=NV12", H264},
};

typedef struct {
    GstBinClass parent;
    const Codec *codec;
} CodecClass;

static GstPadProbeReturn fail(GstPad *pad, GstPadProbeInfo *probed, gpointer element) {
    int frames = GPOINTER_TO_INT(g_object_get_data(element, "frames")) + 1;
    g_object_set_data(element, "frames", GINT_TO_POINTER(frames));
    if (frames < 10 && strstr(g_getenv("FAILING_CODECS"), "late")) return GST_PAD_PROBE_OK;
    GST_ELEMENT_ERROR(element, STREAM, FAILED, ("the stand-in has failed"), (NULL));
    return GST_PAD_PROBE_DROP;
}

static GstPadProbeReturn name_allocator(GstPad *pad, GstPadProbeInfo *probed, gpointer name) {
    GstQuery *query = GST_PAD_PROBE_INFO_QUERY(probed);
    GstAllocator *allocator = NULL;
    if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION && gst_query_get_n_allocation_params(query))
        gst_query_parse_nth_allocation_param(query, 0, &allocator, NULL);
    if (allocator) g_printerr("%s is offered %s\n", (char *)name, G_OBJECT_TYPE_NAME(allocator));
    gst_clear_object(&allocator);
    return GST_PAD_PROBE_OK;
}

static void init_instance(GTypeInstance *instance, gpointer class) {
    const Codec *codec = ((CodecClass *)class)->codec;
    GstElement *element = (GstElement *)instance, *inner = gst_element_factory_make(codec->inner, NULL);
    gst_bin_add(GST_BIN(element), inner);
    for (const char *const *name = (const char *[]){"sink", "src", NULL}; *name; name++) {
        GstPad *target = gst_element_get_static_pad(inner, *name);
        GstPadTemplate *template = gst_element_class_get_pad_template(class, *name);
        GstPad *pad = gst_ghost_pad_new_from_template(*name, target, template);
        if (GST_PAD_IS_SINK(pad) && strstr(g_getenv("FAILING_CODECS"), codec->name))
            gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, fail, element, NULL);
        if (GST_PAD_IS_SRC(pad))
            gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, name_allocator, (gpointer)codec->name, NULL);
        gst_element_add_pad(element, pad);
        gst_object_unref(target);
    }
}

static void init_class(gpointer class, gpointer data) {
    const Codec *codec = ((CodecClass *)class)->codec = data;
    GstCaps *takes = gst_caps_from_string(codec->takes), *gives = gst_caps_from_string(codec->gives);
    gst_element_class_set_static_metadata(class, codec->name, codec->class, "A stand-in", "clstream");
    gst_element_class_add_pad_template(class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, takes));
    gst_element_class_add_pad_template(class, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, gives));
}

static gboolean init_plugin(GstPlugin *plugin) {
    for (const Codec *codec = CODECS; codec < CODECS + G_N_ELEMENTS(CODECS); codec++) {
        GTypeInfo info = {.class_size = sizeof(CodecClass), .class_init = init_class, .class_data = codec,
                          .instance_size = sizeof(GstBin), .instance_init = init_instance};
        GType type = g_type_register_static(GST_TYPE_BIN, codec->name, &info, 0);
        gst_element_register(plugin, codec->name, GST_RANK_NONE, type);
    }
    return TRUE;
}

GST_PLUGIN_DEFINE(1, 20, hardware, "Stand-ins", init_plugin, "1", "MIT/X11", "clstream", "clstream")
