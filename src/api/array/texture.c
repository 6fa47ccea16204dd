#include "api/array/texture.h"

#include "api/device.h"

enum { PITCH_ALIGNMENT = 32 };

struct texture_object {
    struct texture texture;
    struct texture_description *description; // until it is destroyed
    struct texel_grid levels[];
};

static status array_of(const CUDA_RESOURCE_DESC *resource, struct array **array) {
    return resource->resType == CU_RESOURCE_TYPE_ARRAY
               ? array_resolve(HANDLE_ARRAY, resource->res.array.hArray, array)
               : array_resolve(HANDLE_MIPMAP, resource->res.mipmap.hMipmappedArray, array);
}

status texture_format(const struct texture_description *description, struct array_format *format) {
    const CUDA_RESOURCE_DESC *r = &description->resource;
    struct array *array = NULL;
    if ((unsigned)r->resType > CU_RESOURCE_TYPE_PITCH2D)
        return call_fail(cudaErrorInvalidValue, "%d is not a type of resource", r->resType);
    if (description->is_surface && r->resType != CU_RESOURCE_TYPE_ARRAY)
        return call_fail(cudaErrorInvalidValue, "a surface's resource must be an array");
    if (r->resType >= CU_RESOURCE_TYPE_LINEAR && description->has_view)
        return call_fail(cudaErrorInvalidValue, "only an array can have a view");
    if (r->resType >= CU_RESOURCE_TYPE_LINEAR)
        return array_format_from_code(r->res.linear.format, r->res.linear.numChannels, format);
    TRY(array_of(r, &array));
    *format = array->shape.format;
    TRY(array_format_from_view(description->view.format, format));
    if (texel_bytes(format->texel) != texel_bytes(array->shape.format.texel))
        return call_fail(cudaErrorInvalidValue,
                         "the view's texels have %u bytes, and the array's %u",
                         texel_bytes(format->texel), texel_bytes(array->shape.format.texel));
    return cudaSuccess;
}

// As on hardware, the extent is not held against the allocation. A fetch beyond that is a finding.
static status view_memory(const CUDA_RESOURCE_DESC *r, struct texture *texture,
                          struct texel_grid *grid) {
    texture->is_buffer = r->resType == CU_RESOURCE_TYPE_LINEAR;
    size_t width = texture->is_buffer
                       ? r->res.linear.sizeInBytes / MAX(texel_bytes(texture->format), 1)
                       : r->res.pitch2D.width;
    size_t height = texture->is_buffer ? 1 : MAX(r->res.pitch2D.height, 1);
    *grid = (struct texel_grid){r->res.linear.devPtr,
                                texture->is_buffer ? 0 : r->res.pitch2D.pitchInBytes,
                                {(uint32_t)width, (uint32_t)height, 1}};
    texture->dimensions = texture->is_buffer ? 1 : 2;
    texture->level_count = 1;
    if (!grid->address || grid->address % DEVICE_PITCH_ALIGNMENT)
        return call_fail(cudaErrorInvalidValue, "the memory is null or is not aligned to %d bytes",
                         DEVICE_PITCH_ALIGNMENT);
    if (grid->pitch % PITCH_ALIGNMENT)
        return call_fail(
            cudaErrorInvalidValue,
            "a pitch of %s bytes is not a multiple of %d; allocate with cudaMallocPitch",
            GROUPED(grid->pitch), PITCH_ALIGNMENT);
    if (width > (texture->is_buffer ? BUFFER_MAX_WIDTH : ARRAY_MAX_WIDTH) ||
        height > PITCHED_MAX_HEIGHT || grid->pitch > PITCHED_MAX_PITCH)
        return call_fail(cudaErrorInvalidValue,
                         "a texture of %s by %s texels exceeds the device's limits", GROUPED(width),
                         GROUPED(height));
    return cudaSuccess;
}

static status view_array(const struct texture_description *description, struct texture *texture,
                         struct texel_grid *levels) {
    struct array *array = NULL;
    TRY(array_of(&description->resource, &array));
    texture->is_layered = array->shape.flags & cudaArrayLayered;
    texture->is_cubemap = array->shape.flags & cudaArrayCubemap;
    texture->is_mipmapped = array->level_handles;
    texture->dimensions = 1 + (array->shape.size[1] > 0) +
                          (array->shape.size[2] && !texture->is_layered && !texture->is_cubemap);
    const CUDA_RESOURCE_VIEW_DESC *view = &description->view;
    unsigned first = view->firstMipmapLevel,
             last = description->has_view ? view->lastMipmapLevel : array->level_count - 1;
    if (first > last || last >= array->level_count || view->firstLayer > view->lastLayer ||
        view->lastLayer >= array->levels->size[2])
        return call_fail(cudaErrorInvalidValue,
                         "the view has levels or layers that the array lacks");
    texture->level_count = last - first + 1;
    for (unsigned i = 0; i < texture->level_count; i++) {
        levels[i] = array->levels[first + i];
        if (description->has_view && texture->is_layered) {
            levels[i].address = texel_row(&levels[i], 0, view->firstLayer);
            levels[i].size[2] = view->lastLayer - view->firstLayer + 1;
        }
    }
    return cudaSuccess;
}

static status make_sampler(const CUDA_TEXTURE_DESC *given, struct array_format format,
                           struct texture *texture) {
    struct sampler *sampler = &texture->sampler;
    if ((unsigned)(given->filterMode | given->mipmapFilterMode) > CU_TR_FILTER_MODE_LINEAR ||
        (unsigned)(given->addressMode[0] | given->addressMode[1] | given->addressMode[2]) >
            CU_TR_ADDRESS_MODE_BORDER)
        return call_fail(cudaErrorInvalidValue,
                         "a filter mode or address mode does not exist; zero the description "
                         "before filling it in");
    *sampler = (struct sampler){
        .normalises_coordinates =
            (given->flags & CU_TRSF_NORMALIZED_COORDINATES) || texture->is_mipmapped,
        .scales_integers = !ptx_is_float(format.texel.type) && ptx_bytes(format.texel.type) < 4 &&
                           (format.is_normalised || !(given->flags & CU_TRSF_READ_AS_INTEGER)),
        .is_srgb = (given->flags & CU_TRSF_SRGB) && format.texel.type == PTX_U8,
        .is_seamless = given->flags & CU_TRSF_SEAMLESS_CUBEMAP,
        .filters = given->filterMode && !texture->is_buffer,
        .blends_levels = given->mipmapFilterMode,
        .blends_exactly = given->flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION,
        .bias = given->mipmapLevelBias,
        .lowest_level = given->minMipmapLevelClamp,
        .highest_level = given->maxMipmapLevelClamp,
    };
    for (size_t axis = 0; axis < COUNT_OF(sampler->modes); axis++) {
        enum address_mode mode = (enum address_mode)given->addressMode[axis];
        sampler->modes[axis] =
            sampler->normalises_coordinates || mode == ADDRESS_BORDER ? mode : ADDRESS_CLAMP;
    }
    memcpy(sampler->border, given->borderColor, sizeof sampler->border);
    if (given->maxAnisotropy > 1 && texture->level_count > 1)
        notice(MESSAGE_NOTE, "anisotropic filtering is not modelled, so fetches with gradients may "
                             "be more blurred than on a GPU");
    return cudaSuccess;
}

status texture_create(const struct texture_description *description, unsigned long long *handle) {
    struct array_format format = {0};
    struct texel_grid levels[MAX_LEVELS];
    TRY(ANSWER(handle, 0));
    TRY(texture_format(description, &format));
    struct texture texture = {format.texel, .is_surface = description->is_surface,
                              .created = call_stack(NULL)};
    TRY(description->resource.resType >= CU_RESOURCE_TYPE_LINEAR
            ? view_memory(&description->resource, &texture, levels)
            : view_array(description, &texture, levels));
    TRY(make_sampler(&description->sampling, format, &texture));
    size_t level_bytes = texture.level_count * sizeof *levels;
    struct texture_object *object = xcalloc(1, sizeof *object + level_bytes);
    texture.levels = memcpy(object->levels, levels, level_bytes);
    memcpy(&object->texture, &texture, sizeof texture);
    if (!(*handle = texture_add(&object->texture))) {
        free(object);
        return call_refuse(cudaErrorMemoryAllocation,
                           "the program has more textures than warpcheck can keep records of; "
                           "destroy those it has finished with");
    }
    object->description = memcpy(NEW(struct texture_description), description, sizeof *description);
    return cudaSuccess;
}

static struct texture_object *live_object(unsigned long long handle, bool is_surface) {
    struct texture *texture = texture_find(handle);
    return texture && !texture->is_destroyed && texture->is_surface == is_surface
               ? (struct texture_object *)texture
               : NULL;
}

// Hardware accepts any handle here.
status texture_destroy(unsigned long long handle, bool is_surface) {
    struct texture_object *object = live_object(handle, is_surface);
    if (object) {
        object->texture.destroyed = call_stack(NULL);
        texture_retire(handle);
        free(object->description);
        object->description = NULL;
    }
    return cudaSuccess;
}

status texture_describe(unsigned long long handle, bool is_surface,
                        const struct texture_description **description) {
    const struct texture_object *object = live_object(handle, is_surface);
    if (object) {
        *description = object->description;
        return cudaSuccess;
    }
    call_fail(cudaErrorInvalidValue, "the %s object has been destroyed or was never created",
              is_surface ? "surface" : "texture");
    return cudaErrorInvalidValue;
}
