/* Prints the probability of speech in each 32 ms of a recording, with Silero VAD.
 *
 *     sox speech.wav -t f32 -r 16000 -c 1 - | detect_voice silero_vad.onnx
 */

#include <recurra/recurra.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CONTEXT = 64, HOP = 512, FRAME = CONTEXT + HOP, STATE = 2 * 128 };

static void check(recurra_status status) {
  if (status == RECURRA_OK) return;
  fprintf(stderr, "%s\n", recurra_last_error());
  exit(EXIT_FAILURE);
}

static recurra_session* open_model(const char* path) {
  const int64_t rate = 16000;
  recurra_options* options;
  recurra_session* session;
  check(recurra_options_create(&options));
  check(recurra_options_set_device(options, "cpu"));
  check(recurra_options_set_threads(options, 1));
  check(recurra_options_set_constant(options, &(recurra_feed){"sr", RECURRA_INT64, &rate, 1, NULL, 0}));
  check(recurra_session_create(path, options, &session));
  recurra_options_free(options);
  return session;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s silero_vad.onnx < SAMPLES.f32\n", argv[0]);
    return EXIT_FAILURE;
  }
  recurra_session* session = open_model(argv[1]);

  float frame[FRAME] = {0};
  float state[STATE] = {0};
  float probability;
  const int64_t frame_shape[] = {1, FRAME};
  const recurra_feed feeds[] = {{"input", RECURRA_FLOAT32, frame, FRAME, frame_shape, 2},
                                {"state", RECURRA_FLOAT32, state, STATE, NULL, 0}};
  /* The new state goes straight over the old. */
  const recurra_buffer buffers[] = {{"output", RECURRA_FLOAT32, &probability, 1},
                                    {"stateN", RECURRA_FLOAT32, state, STATE}};

  while (fread(frame + CONTEXT, sizeof(float), HOP, stdin) == HOP) {
    check(recurra_session_run_into(session, feeds, 2, buffers, 2));
    printf("%.6f\n", probability);
    memcpy(frame, frame + HOP, CONTEXT * sizeof(float));
  }
  recurra_session_free(session);
  return EXIT_SUCCESS;
}
