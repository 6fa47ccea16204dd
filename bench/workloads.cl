// The kernels of workloads.cu that need no index data, in OpenCL, for oclgrind.py and pocl.py.
kernel void axpy(global float *out, global const float *x, global const float *y, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = 2 * x[i] + y[i];
}

kernel void stencil(global float *out, global const float *in, int n) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1)
        out[i] = in[i];
    else
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

kernel void transpose(global float *out, global const float *in, int n) {
    local float tile[32][33];
    int left = get_group_id(0) * 32, top = get_group_id(1) * 32, x = get_local_id(0);
    for (int row = get_local_id(1); row < 32; row += 8)
        tile[row][x] = in[(top + row) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = get_local_id(1); row < 32; row += 8)
        out[(left + row) * n + top + x] = tile[x][row];
}

kernel void matmul(global float *c, global const float *a, global const float *b, int n) {
    local float a_tile[16][16], b_tile[16][16];
    int tx = get_local_id(0), ty = get_local_id(1), x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int base = 0; base < n; base += 16) {
        a_tile[ty][tx] = a[y * n + base + tx];
        b_tile[ty][tx] = b[(base + ty) * n + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            sum += a_tile[ty][k] * b_tile[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[y * n + x] = sum;
}

kernel void nbody(global float *out, global const float *xyz, int n) {
    int i = get_global_id(0);
    float sum = 0;
    for (int j = 0; j < n; j++) {
        float dx = xyz[3 * j] - xyz[3 * i], dy = xyz[3 * j + 1] - xyz[3 * i + 1],
              dz = xyz[3 * j + 2] - xyz[3 * i + 2];
        sum += 1 / sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
    }
    out[i] = sum;
}
