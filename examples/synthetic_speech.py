"""A babble of syllables from a formant synthesiser, for when there is no recording at hand."""

import numpy as np
from audio import RATE

# The first three resonances of the vocal tract, in hertz.
VOWELS = np.array([(730, 1090, 2440), (270, 2290, 3010), (570, 840, 2410), (530, 1840, 2480), (300, 870, 2240)])
CONSONANTS = np.array([(250, 900, 2200), (250, 1700, 2600), (330, 1100, 1500), (300, 1200, 2800)])
BANDWIDTHS = (70, 100, 150)
SYLLABLE_SECONDS = 0.22

PHRASES = ((1.0, 3.0), (4.2, 5.6), (6.8, 9.2))  # Start and end in seconds.
SECONDS = 10


def _phrase(rng: np.random.Generator, seconds: float) -> np.ndarray:
    time = np.arange(round(seconds * RATE)) / RATE
    count = round(seconds / SYLLABLE_SECONDS)
    # Each syllable glides from a consonant to a vowel, and holds it.
    moments = (np.arange(count)[:, None] + [0.0, 0.15, 0.4, 0.8]).ravel() * seconds / count
    consonants, vowels = rng.choice(CONSONANTS, count), rng.choice(VOWELS, count)
    targets = np.stack([consonants, consonants, vowels, vowels], axis=1).reshape(-1, 3)
    loudness = np.interp(time, [*moments, seconds], [*np.tile([0.15, 0.25, 1, 0.8], count), 0])
    accents = np.interp(time, moments[::4], rng.uniform(-15, 25, count))
    pitch = 135 - 30 * time / seconds + accents

    harmonics = np.arange(1, 40)[:, None]
    frequencies = harmonics * pitch
    response = 1 / harmonics.astype(complex)
    for track, bandwidth in zip(targets.T, BANDWIDTHS):
        formant = np.interp(time, moments, track)
        response = response * formant**2 / (formant**2 - frequencies**2 + 1j * bandwidth * frequencies)
    wave = (response * np.exp(2j * np.pi * harmonics * np.cumsum(pitch) / RATE)).real.sum(axis=0) * loudness
    return 0.5 * wave / np.abs(wave).max()


def synthesise() -> np.ndarray:
    """The PHRASES, over faint noise."""
    rng = np.random.default_rng(0)
    samples = rng.normal(0, 0.001, SECONDS * RATE)
    for start, end in PHRASES:
        phrase = _phrase(rng, end - start)
        samples[round(start * RATE) :][: len(phrase)] += phrase
    return samples.astype(np.float32)
