// What graph/cells/activations.h and gates.h ask of their includer, from the launch's constants.

#define real float
#define CELL_FUNCTION FUNCTION
#define splat(x) (x)
#define real_abs fabs
#define if_less(a, b, then, otherwise) ((a) < (b) ? (then) : (otherwise))

#define LOG2_E 1.4426950408889634f
#define LN_2 0.6931471805599453f

// These reach their limits when the exponential overflows, which some drivers' own tanh does not.
FUNCTION float real_exp(float x) { return fast_exp2(x * LOG2_E); }
FUNCTION float real_sigmoid(float x) { return fast_reciprocal(1.0f + fast_exp2(x * -LOG2_E)); }
FUNCTION float real_tanh(float x) { return fma(-2.0f, fast_reciprocal(1.0f + fast_exp2(x * (2.0f * LOG2_E))), 1.0f); }
FUNCTION float real_softplus(float x) { return (x < 0.0f ? 0.0f : x) + fast_log2(1.0f + real_exp(-fabs(x))) * LN_2; }

#define gate_activation(x) activate(GATE_ACTIVATION, GATE_ALPHA, GATE_BETA, x)
#define candidate_activation(x) activate(CANDIDATE_ACTIVATION, CANDIDATE_ALPHA, CANDIDATE_BETA, x)
#define state_activation(x) activate(STATE_ACTIVATION, STATE_ALPHA, STATE_BETA, x)
#define gate_clip GATE_CLIP
#define cell_clip CELL_CLIP
#define coupling COUPLING
