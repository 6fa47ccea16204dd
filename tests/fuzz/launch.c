// Any saved launch is either refused, or has pieces that fit their objects. The input is tried as
// the fields themselves too, since few changes would get past the frame's checksum.
#include "launch_file/launch_file.h"

static void check_pieces(const struct saved_launch *launch) {
    EACH(object, &launch->objects) {
        uint8_t *data = object->size <= 1 << 20 ? xmalloc(object->size + 1) : NULL;
        EACH(piece, &object->pieces)
            if (data)
                memcpy(data + piece->offset, piece->data.bytes, piece->data.size);
        free(data);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct launch_file file = {0};
    if (launch_file_unpack(data, size, &file)) {
        text_clear(&file.fields);
        text_append(&file.fields, data, size);
    }
    if (!launch_file_parse(&file))
        check_pieces(&file.launch);
    launch_file_close(&file);
    return 0;
}
