// Matrix units in OpenCL C, through PTX's mma.m16n8k16. README.md lists the words.
// A thread holds row (or column) `lane / 4`, and the pair of neighbours numbered `lane % 4` in each block of eight.

#define weight_matrix uint4
#define value_matrix uint2
#define sum_matrix float4

#define subgroup_id (local_id / 32u)
#define subgroup_barrier() asm volatile("bar.warp.sync -1;" : : : "memory")
#define matrix_lane (local_id % 32u)

FUNCTION uint4 ptx_read_weights(global const uint* words, uint stride) {
  global const uint* first = words + matrix_lane / 4u * 4u * stride + matrix_lane % 4u;
  return (uint4)(first[0], first[32u * stride], first[4], first[32u * stride + 4u]);
}

FUNCTION uint4 ptx_load_weights(local const uint4* rows, uint stride) {
  uint a, b, c, d;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
               : "r"((uint)(size_t)(rows + matrix_lane % 16u * stride + matrix_lane / 16u))
               : "memory");
  return (uint4)(a, b, c, d);
}

FUNCTION uint2 ptx_load_values(local const uint4* columns, uint stride) {
  uint a, b;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
               : "=r"(a), "=r"(b)
               : "r"((uint)(size_t)(columns + matrix_lane % 8u * stride + matrix_lane / 8u % 2u))
               : "memory");
  return (uint2)(a, b);
}

FUNCTION float4 ptx_multiply_add(float4 sums, uint4 weights, uint2 values) {
  float a = sums.x, b = sums.y, c = sums.z, d = sums.w;
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(a), "+f"(b), "+f"(c), "+f"(d)
      : "r"(weights.x), "r"(weights.y), "r"(weights.z), "r"(weights.w), "r"(values.x), "r"(values.y));
  return (float4)(a, b, c, d);
}

FUNCTION void ptx_store_sums(float4 sums, local float* columns, uint stride) {
  local float* first = columns + matrix_lane % 4u * 2u * stride + matrix_lane / 4u;
  first[0] = sums.x;
  first[stride] = sums.y;
  first[8] = sums.z;
  first[stride + 8u] = sums.w;
}

#define matrix_clear(sums) sums = (float4)(0.0f)
#define matrix_read_weights(weights, name, i, stride) \
  weights = ptx_read_weights((global const uint*)(name##_words4 + (i)), stride)
#define matrix_load_weights(weights, array, i, stride) weights = ptx_load_weights(array + (i), stride)
#define matrix_load_values(values, array, i, stride) \
  values = ptx_load_values((local const uint4*)(array + (i)), (stride) * (uint)sizeof(array[0]) / 16u)
#define matrix_multiply_add(sums, weights, values) sums = ptx_multiply_add(sums, weights, values)
#define matrix_add_scaled(sums, other, factor) sums += other * (factor)
#define matrix_store_sums(sums, array, i, stride) \
  ptx_store_sums(sums, (local float*)(array + (i)), (stride) * (uint)(sizeof(array[0]) / 4))
