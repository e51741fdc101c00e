//go:build ignore

#include <stddef.h>
#include <stdint.h>

// These two have the layout of simd.Sphere and simd.View.
typedef struct {
  float eye[3], inner_radius, outer_radius, inner, outer, outside;
} sphere_shape;

typedef struct {
  float eye[3], forward[3], inner_radius, outer_radius, cone_cos, cone_length, sight_radius;
  float inner, outer, cone_near, cone_far, sight, outside;
} view_shape;

// data points into a sample.Data.
typedef struct {
  size_t n, pool;
  const float *in[4], *radius_sq;
  uint32_t *mask;
  float *priority;
  int32_t *out[4];
  const sphere_shape *sphere;
  const view_shape *view;
  float scale;
  int32_t lo, hi, bits;
} data;

// run is sample.Data.Run. The loop is on this side so that cgo's cost is not timed with each call.
uint32_t run(int kernel, size_t calls, data d);
