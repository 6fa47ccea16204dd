// texture.h: makes texture and surface objects from the driver's descriptions.
#pragma once

#include "api/array/array.h"

struct texture_description {
    bool is_surface;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampling;
    bool has_view;
    CUDA_RESOURCE_VIEW_DESC view;
};

// The format of the texels, as the view shows them if there is one.
status texture_format(const struct texture_description *description, struct array_format *format);
status texture_create(const struct texture_description *description, unsigned long long *handle);
status texture_destroy(unsigned long long handle, bool is_surface);
status texture_describe(unsigned long long handle, bool is_surface,
                        const struct texture_description **description);
