"""The inputs of the benchmark's models.

The sentences are model-written, the photographs are scikit-image's, and speech.npy is eSpeak NG
reading the start of each sentence.
"""

from pathlib import Path

import numpy as np
import skimage.data
from numpy.typing import NDArray
from PIL import Image

SENTENCES = [
    "The director keeps the story moving, and Maria Lopez is wonderful in every scene she has.",
    "Nothing in this tired sequel works, least of all the jokes, which were old in Berlin in 1990.",
    "A warm and clever comedy about two brothers who open a bakery in Lisbon.",
    "I checked my watch four times before the opening credits had even finished rolling.",
    "The harbour of Rotterdam handled more containers this spring than in any season before it.",
    "To bake the bread, mix flour, water and salt, and leave the dough to rise overnight.",
    "Peter Novak gives a flat performance, and the script gives him no reason to try harder.",
    "It is a quiet film, but the last twenty minutes stayed with me for a whole week.",
    "Engineers at Siemens tested the new turbine on a windy hill north of Hamburg.",
    "The battery lasts two days, the screen is bright, and the price is more than fair.",
    "Our room smelled of smoke, the shower was cold, and nobody at the desk seemed to care.",
    "When the rain stopped, the children ran outside to look for frogs beside the pond.",
    "The United Nations will send doctors and clean water to the flooded villages on Monday.",
    "Some of the songs are lovely, though the album as a whole is far too long for its ideas.",
    "A prime number has exactly two divisors, and there are infinitely many such numbers.",
    "She missed the last train to Vienna and spent the night reading in the station hall.",
    "This is the best meal that I have eaten in Chicago, and the staff could not be kinder.",
    "The ending makes no sense, and the special effects look as if they were drawn by hand.",
    "Anna Schmidt left Microsoft last year to teach mathematics at a small school in Kenya.",
    "Not a masterpiece, perhaps, but an honest piece of work with a few very good moments.",
    "Glaciers move slowly downhill, and they carve deep valleys into the rock beneath them.",
    "I wanted to like this novel, but its hero is so dull that I gave up after three chapters.",
    "The museum in Cairo opens at nine, and tickets are cheaper for students and for children.",
    "Funny, tense and beautifully shot, it deserves every prize that it is going to win.",
]

# The last three are for evaluation alone.
PHOTOGRAPHS = [
    "astronaut.png",
    "coffee.png",
    "ihc.png",
    "camera.png",
    "hubble_deep_field.jpg",
    "brick.png",
    "grass.png",
    "motorcycle_right.png",
    "chelsea.png",
    "rocket.jpg",
    "coins.png",
]


def photographs() -> list[Image.Image]:
    """24 square crops: two each of eight photographs, and then eight of three others."""
    chance, crops = np.random.default_rng(0), []
    for name in (PHOTOGRAPHS[:8] * 2 + PHOTOGRAPHS[8:] * 3)[: len(SENTENCES)]:
        image = Image.open(Path(skimage.data.__file__).with_name(name)).convert("RGB")
        side = int(min(image.size) * chance.uniform(0.6, 1))
        left, top = (int(chance.integers(length - side + 1)) for length in image.size)
        crops.append(image.crop((left, top, left + side, top + side)))
    return crops


def speech() -> list[NDArray[np.float32]]:
    """24 half seconds at 16 kHz."""
    return list(np.load(Path(__file__).with_name("speech.npy")).astype(np.float32) / 2**15)
