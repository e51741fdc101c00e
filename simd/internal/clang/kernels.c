//go:build ignore

// The five kernels in portable C for the compiler to vectorize: no intrinsics, no
// branches on the data, and the arithmetic of ../../scalar.go in the same order.
// Unlike the Go kernels they may assume that no output overlaps an input.

#include <math.h>
#include <string.h>

#include "kernels.h"

#define KERNEL __attribute__((noinline))

static inline uint32_t bits(float v) { uint32_t u; memcpy(&u, &v, 4); return u; }
static inline float from_bits(uint32_t u) { float v; memcpy(&v, &u, 4); return v; }
static inline int32_t max(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t min(int32_t a, int32_t b) { return a < b ? a : b; }

// Half a word at a time, so that the bits are as wide as the floats.
KERNEL void cull(uint32_t *restrict mask, const float *x, const float *y, const float *z, const float *radius_sq,
                 size_t n, const float *eye) {
  const float ex = eye[0], ey = eye[1], ez = eye[2];
#define CULL(count)                                                                  \
  uint32_t half = 0;                                                                 \
  for (uint32_t j = 0; j < (count); j++) {                                           \
    float dx = x[i + j] - ex, dy = y[i + j] - ey, dz = z[i + j] - ez;                \
    half |= dx * dx + dy * dy + dz * dz <= radius_sq[i + j] ? 1u << j : 0;           \
  }                                                                                  \
  *mask++ = half;
  size_t i = 0;
  for (; i + 32 <= n; i += 32) { CULL(32) }
  if (i < n) { CULL(n - i) }
  if ((n + 31) / 32 % 2) *mask = 0;
}

KERNEL void sphere(float *restrict out, const float *x, const float *y, const float *z, size_t n, const sphere_shape *shape) {
  const sphere_shape p = *shape;
  const float slope = (p.outer - p.inner) / (p.outer_radius - p.inner_radius);
  for (size_t i = 0; i < n; i++) {
    float dx = x[i] - p.eye[0], dy = y[i] - p.eye[1], dz = z[i] - p.eye[2];
    float d = sqrtf(dx * dx + dy * dy + dz * dz);
    float ramp = (d - p.inner_radius) * slope + p.inner;
    float result = d <= p.outer_radius ? ramp : p.outside;
    out[i] = d <= p.inner_radius ? p.inner : result;
  }
}

KERNEL void view(float *restrict out, const float *x, const float *y, const float *z, size_t n, const view_shape *shape) {
  const view_shape p = *shape;
  const float slope = p.cone_length > 0 ? (p.cone_far - p.cone_near) / p.cone_length : 0;
  const float sight_sq = p.sight_radius * p.sight_radius;
  const int32_t inner = max(bits(p.inner), 0), outer = max(bits(p.outer), 0), sight = max(bits(p.sight), 0);
  for (size_t i = 0; i < n; i++) {
    float dx = x[i] - p.eye[0], dy = y[i] - p.eye[1], dz = z[i] - p.eye[2];
    float d_sq = dx * dx + dy * dy + dz * dz, d = sqrtf(d_sq);
    float along = dx * p.forward[0] + dy * p.forward[1] + dz * p.forward[2];
    int32_t cone = max(bits(d * slope + p.cone_near), 0);
    int32_t best = ((d_sq - along * along <= sight_sq) & (along >= 0)) ? sight : -1;
    best = max(best, d * p.cone_cos <= along ? cone : -1);
    best = d <= p.cone_length ? best : -1;
    best = max(best, max(d <= p.inner_radius ? inner : -1, d <= p.outer_radius ? outer : -1));
    out[i] = best < 0 ? p.outside : from_bits(best);
  }
}

KERNEL uint32_t quantize(int32_t *restrict out, const float *in, size_t n, float scale, int32_t lo, int32_t hi) {
  const float far = 3 << 29;
  uint32_t clamped = 0;
  for (size_t i = 0; i < n; i++) {
    float v = in[i] * scale, near = v < far ? v : far;
    int32_t exact = (int32_t)rintf(near > -far ? near : -far);
    int32_t q = min(max(v == v ? exact : 0, lo), hi);
    clamped += q != exact;
    out[i] = q;
  }
  return clamped;
}

static inline int32_t part(float v, int valid, int32_t limit) {
  return min(max((int32_t)rintf(valid ? v : 0), -limit), limit);
}

KERNEL void quaternion(int32_t *restrict index, int32_t *restrict as, int32_t *restrict bs, int32_t *restrict cs,
                       const float *xs, const float *ys, const float *zs, const float *ws, size_t n, int width) {
  const int32_t limit = (1 << (width - 1)) - 1, magnitude = 0x7fffffff;
  const float scale = (float)(M_SQRT2 * limit);
  for (size_t i = 0; i < n; i++) {
    float x = xs[i], y = ys[i], z = zs[i], w = ws[i];
    int32_t ax = bits(x) & magnitude, ay = bits(y) & magnitude, az = bits(z) & magnitude, aw = bits(w) & magnitude;
    int32_t front = max(ax, ay), back = max(az, aw);
    int past0 = max(ay, back) > ax, past1 = back > front, past2 = aw > max(front, az);
    float early = past0 ? y : x, late = past2 ? w : z, largest = past1 ? late : early;
    float unit = from_bits((bits(largest) & 0xff800000) ^ 0x7f800000);
    float a = (past0 ? x : y) * unit, b = (past1 ? y : z) * unit, c = (past2 ? z : w) * unit, l = largest * unit;
    float sum = a * a + b * b + c * c + l * l, k = scale / sqrtf(sum);
    int valid = sum < INFINITY;
    index[i] = valid ? past0 + past1 + past2 : 3;
    as[i] = part(a * k, valid, limit);
    bs[i] = part(b * k, valid, limit);
    cs[i] = part(c * k, valid, limit);
  }
}

uint32_t run(int kernel, size_t calls, data d) {
  uint32_t clamped = 0;
  for (size_t i = 0; calls > 0; calls--, i += d.n) {
    if (i + d.n > d.pool) i = 0;
    const float *x = d.in[0] + i, *y = d.in[1] + i, *z = d.in[2] + i, *w = d.in[3] + i;
    switch (kernel) {
      case 0: cull(d.mask, x, y, z, d.radius_sq + i, d.n, d.sphere->eye); break;
      case 1: sphere(d.priority, x, y, z, d.n, d.sphere); break;
      case 2: view(d.priority, x, y, z, d.n, d.view); break;
      case 3: clamped = quantize(d.out[0], x, d.n, d.scale, d.lo, d.hi); break;
      case 4: quaternion(d.out[0], d.out[1], d.out[2], d.out[3], x, y, z, w, d.n, d.bits); break;
    }
  }
  return clamped;
}
