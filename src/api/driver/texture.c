// The driver's entry points for texture and surface objects.
#include "api/array/texture.h"

#include "api/device.h"

static status create(unsigned long long *handle, const CUDA_RESOURCE_DESC *resource,
                     const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view) {
    if (!resource)
        return call_fail_null("pResDesc");
    struct texture_description description = {!sampling, *resource, .has_view = view};
    if (sampling)
        description.sampling = *sampling;
    if (view)
        description.view = *view;
    return texture_create(&description, handle);
}

#define GET_PART(answer, handle, is_surface, part)                                   \
    ({                                                                               \
        const struct texture_description *kept_ = NULL;                              \
        texture_describe(handle, is_surface, &kept_) ?: ANSWER(answer, kept_->part); \
    })

CUresult cuTexObjectCreate(CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
                           const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view) {
    return DRIVER_CALL(sampling ? create(texture, resource, sampling, view)
                                : call_fail_null("pTexDesc"));
}

CUresult cuTexObjectDestroy(CUtexObject texture) {
    return DRIVER_CALL(texture_destroy(texture, false));
}

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUtexObject texture) {
    return DRIVER_CALL(GET_PART(resource, texture, false, resource));
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *sampling, CUtexObject texture) {
    return DRIVER_CALL(GET_PART(sampling, texture, false, sampling));
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *view, CUtexObject texture) {
    return DRIVER_CALL(GET_PART(view, texture, false, view));
}

CUresult cuSurfObjectCreate(CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource) {
    return DRIVER_CALL(create(surface, resource, NULL, NULL));
}

CUresult cuSurfObjectDestroy(CUsurfObject surface) {
    return DRIVER_CALL(texture_destroy(surface, true));
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUsurfObject surface) {
    return DRIVER_CALL(GET_PART(resource, surface, true, resource));
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t *width, CUarray_format code, unsigned channels,
                                            CUdevice device) {
    struct array_format format;
    return DRIVER_QUERY(device_check(device)
                            ?: array_format_from_code(code, channels, &format)
                                   ?: ANSWER(width, BUFFER_MAX_WIDTH));
}
