// user_object.h: the program's own resources, which graphs keep alive.
#pragma once

#include "api/graph/graph.h"

status user_object_create(CUuserObject *handle, void *data, CUhostFn destroy, unsigned references,
                          unsigned flags);
status user_object_retain(CUuserObject handle, unsigned count);
status user_object_release(CUuserObject handle, unsigned count);
status user_object_give(struct graph *graph, CUuserObject handle, unsigned count, unsigned flags);
status user_object_take(struct graph *graph, CUuserObject handle, unsigned count);

void user_objects_share(struct graph *graph, const struct graph *source);
void user_objects_release_all(struct graph *graph);
