// Matrix units in GLSL. README.md lists the words.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

#define weight_matrix coopmat<float16_t, gl_ScopeSubgroup, MATRIX_ROWS, MATRIX_DEPTH, gl_MatrixUseA>
#define value_matrix coopmat<float16_t, gl_ScopeSubgroup, MATRIX_DEPTH, MATRIX_COLUMNS, gl_MatrixUseB>
#define sum_matrix coopmat<float, gl_ScopeSubgroup, MATRIX_ROWS, MATRIX_COLUMNS, gl_MatrixUseAccumulator>

#define subgroup_id gl_SubgroupID
#define subgroup_barrier() \
  controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease)

#define matrix_clear(sums) sums = sum_matrix(0.0f)
#define matrix_read_weights(weights, name, i, stride) \
  coopMatLoad(weights, name##_words4, i, stride, gl_CooperativeMatrixLayoutRowMajor)
#define matrix_load_weights(weights, array, i, stride) \
  coopMatLoad(weights, array, i, stride, gl_CooperativeMatrixLayoutRowMajor)
#define matrix_load_values(values, array, i, stride) \
  coopMatLoad(values, array, i, stride, gl_CooperativeMatrixLayoutColumnMajor)
#define matrix_multiply_add(sums, weights, values) sums = coopMatMulAdd(weights, values, sums)
#define matrix_add_scaled(sums, other, factor) sums += other * (factor)
#define matrix_store_sums(sums, array, i, stride) \
  coopMatStore(sums, array, i, stride, gl_CooperativeMatrixLayoutColumnMajor)
