// The runtime's entry points for texture and surface objects, in the driver's terms.
#include "api/array/texture.h"

#include "api/device.h"

static status resource_for_driver(const struct cudaResourceDesc *given, CUDA_RESOURCE_DESC *r) {
    struct array_format format = {0};
    if (!given)
        return call_fail_null("pResDesc");
    r->resType = (CUresourcetype)given->resType;
    if (given->resType != cudaResourceTypeLinear && given->resType != cudaResourceTypePitch2D) {
        r->res.array.hArray = (CUarray)given->res.array.array;
        return cudaSuccess;
    }
    // A buffer's description is laid out like the start of a pitched one, with its size as width.
    TRY(array_format_from_channels(&given->res.pitch2D.desc, &format));
    r->res.pitch2D = (__typeof__(r->res.pitch2D)){(CUdeviceptr)given->res.pitch2D.devPtr,
                                                  format.code,
                                                  format.texel.channels,
                                                  given->res.pitch2D.width,
                                                  given->res.pitch2D.height,
                                                  given->res.pitch2D.pitchInBytes};
    return cudaSuccess;
}

static status get_resource(struct cudaResourceDesc *answer, unsigned long long handle,
                           bool is_surface) {
    const struct texture_description *description = NULL;
    struct array_format format = {0};
    TRY(texture_describe(handle, is_surface, &description));
    const CUDA_RESOURCE_DESC *r = &description->resource;
    TRY(ANSWER(answer, ((struct cudaResourceDesc){(enum cudaResourceType)r->resType,
                                                  {.array = {(cudaArray_t)r->res.array.hArray}}})));
    if (r->resType < CU_RESOURCE_TYPE_LINEAR)
        return cudaSuccess;
    TRY(texture_format(description, &format));
    answer->res.pitch2D = (__typeof__(answer->res.pitch2D)){
        (void *)r->res.pitch2D.devPtr, array_format_channels(format), r->res.pitch2D.width,
        r->res.pitch2D.height, r->res.pitch2D.pitchInBytes};
    return cudaSuccess;
}

static CUDA_TEXTURE_DESC sampling_for_driver(const struct cudaTextureDesc *given) {
    CUDA_TEXTURE_DESC sampling = {
        .filterMode = (CUfilter_mode)given->filterMode,
        .flags =
            (given->readMode == cudaReadModeElementType ? CU_TRSF_READ_AS_INTEGER : 0) |
            (given->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
            (given->sRGB ? CU_TRSF_SRGB : 0) |
            (given->disableTrilinearOptimization ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0) |
            (given->seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0),
        .maxAnisotropy = given->maxAnisotropy,
        .mipmapFilterMode = (CUfilter_mode)given->mipmapFilterMode,
        .mipmapLevelBias = given->mipmapLevelBias,
        .minMipmapLevelClamp = given->minMipmapLevelClamp,
        .maxMipmapLevelClamp = given->maxMipmapLevelClamp,
    };
    memcpy(sampling.addressMode, given->addressMode, sizeof sampling.addressMode);
    memcpy(sampling.borderColor, given->borderColor, sizeof sampling.borderColor);
    return sampling;
}

static status get_sampling(struct cudaTextureDesc *answer, unsigned long long handle) {
    const struct texture_description *description = NULL;
    TRY(texture_describe(handle, false, &description));
    const CUDA_TEXTURE_DESC *kept = &description->sampling;
    struct cudaTextureDesc sampling = {
        .filterMode = (enum cudaTextureFilterMode)kept->filterMode,
        .readMode = texture_find(handle)->sampler.scales_integers ? cudaReadModeNormalizedFloat
                                                                  : cudaReadModeElementType,
        .sRGB = !!(kept->flags & CU_TRSF_SRGB),
        .normalizedCoords = !!(kept->flags & CU_TRSF_NORMALIZED_COORDINATES),
        .maxAnisotropy = kept->maxAnisotropy,
        .mipmapFilterMode = (enum cudaTextureFilterMode)kept->mipmapFilterMode,
        .mipmapLevelBias = kept->mipmapLevelBias,
        .minMipmapLevelClamp = kept->minMipmapLevelClamp,
        .maxMipmapLevelClamp = kept->maxMipmapLevelClamp,
        .disableTrilinearOptimization = !!(kept->flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
        .seamlessCubemap = !!(kept->flags & CU_TRSF_SEAMLESS_CUBEMAP),
    };
    memcpy(sampling.addressMode, kept->addressMode, sizeof sampling.addressMode);
    memcpy(sampling.borderColor, kept->borderColor, sizeof sampling.borderColor);
    return ANSWER(answer, sampling);
}

// Both APIs lay a view out alike. Before CUDA 13 the runtime's ended here.
enum { VIEW_BYTES = offsetof(CUDA_RESOURCE_VIEW_DESC, reserved) };

static status get_view(struct cudaResourceViewDesc *answer, unsigned long long handle) {
    const struct texture_description *description = NULL;
    TRY(texture_describe(handle, false, &description));
    if (!answer)
        return call_fail_null("pResViewDesc");
    memcpy(answer, &description->view, VIEW_BYTES);
    return cudaSuccess;
}

static status check_modes(const struct texture_description *description) {
    struct array_format format = {0};
    TRY(texture_format(description, &format));
    bool is_integer = !ptx_is_float(format.texel.type);
    bool scales = !(description->sampling.flags & CU_TRSF_READ_AS_INTEGER);
    if (scales ? !is_integer || ptx_bytes(format.texel.type) > 2 : format.is_normalised)
        return call_fail(cudaErrorInvalidNormSetting,
                         "cudaReadModeNormalizedFloat is for 8-bit and 16-bit integers, and "
                         "normalized formats need it");
    if (is_integer && !scales && description->sampling.filterMode == CU_TR_FILTER_MODE_LINEAR &&
        description->resource.resType != CU_RESOURCE_TYPE_LINEAR)
        return call_fail(cudaErrorInvalidFilterSetting,
                         "linear filtering needs floats, or integers that are read as floats");
    return cudaSuccess;
}

static status create_texture(cudaTextureObject_t *handle, const struct cudaResourceDesc *resource,
                             const struct cudaTextureDesc *sampling,
                             const struct cudaResourceViewDesc *view) {
    struct texture_description description = {.has_view = view};
    TRY(resource_for_driver(resource, &description.resource));
    if (!sampling)
        return call_fail(cudaErrorInvalidResourceHandle,
                         "the argument 'pTexDesc' is a null pointer");
    description.sampling = sampling_for_driver(sampling);
    if (view)
        memcpy(&description.view, view, VIEW_BYTES);
    return check_modes(&description) ?: texture_create(&description, handle);
}

static status create_surface(cudaSurfaceObject_t *handle, const struct cudaResourceDesc *resource) {
    struct texture_description description = {.is_surface = true};
    return resource_for_driver(resource, &description.resource)
               ?: texture_create(&description, handle);
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture,
                                    const struct cudaResourceDesc *resource,
                                    const struct cudaTextureDesc *sampling,
                                    const struct cudaResourceViewDesc *view) {
    return RUNTIME_CALL(create_texture(texture, resource, sampling, view));
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture) {
    return RUNTIME_CALL(texture_destroy(texture, false));
}

cudaError_t cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *resource,
                                             cudaTextureObject_t texture) {
    return RUNTIME_CALL(get_resource(resource, texture, false));
}

cudaError_t cudaGetTextureObjectTextureDesc(struct cudaTextureDesc *sampling,
                                            cudaTextureObject_t texture) {
    return RUNTIME_CALL(get_sampling(sampling, texture));
}

cudaError_t cudaGetTextureObjectResourceViewDesc(struct cudaResourceViewDesc *view,
                                                 cudaTextureObject_t texture) {
    return RUNTIME_CALL(get_view(view, texture));
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *surface,
                                    const struct cudaResourceDesc *resource) {
    return RUNTIME_CALL(create_surface(surface, resource));
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface) {
    return RUNTIME_CALL(texture_destroy(surface, true));
}

cudaError_t cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc *resource,
                                             cudaSurfaceObject_t surface) {
    return RUNTIME_CALL(get_resource(resource, surface, true));
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t *width,
                                                 const struct cudaChannelFormatDesc *desc,
                                                 int device) {
    struct array_format format = {0};
    return RUNTIME_QUERY(device_check(device)
                             ?: array_format_from_channels(desc, &format)
                                    ?: ANSWER(width, BUFFER_MAX_WIDTH));
}
