"""Keras 3 training the `classic` network on one core, under a dtype policy. Runs in .peers."""

import json
import os
import sys
import time

import numpy as np

BATCH, WARM_UP, TIMED = 64, 30, 300  # the last two in steps


def main(policy: str) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    import keras
    from keras import layers

    keras.config.set_dtype_policy(policy)

    def block(*widths: int) -> list[keras.Layer]:
        convolutions = [layers.Conv2D(width, 3, activation="relu") for width in widths]
        end = [layers.BatchNormalization(), layers.Dropout(0.3), layers.MaxPooling2D(3, 2)]
        return [layers.ZeroPadding2D(1), *convolutions, *end]

    head = [layers.Flatten(), layers.Dense(10, activation="softmax")]
    body = [*block(32, 32), *block(64, 64, 128, 128)]
    model = keras.Sequential([keras.Input((28, 28, 1)), *body, *head])
    model.compile("adam", "sparse_categorical_crossentropy")

    random = np.random.default_rng(0)
    images = random.standard_normal((BATCH * TIMED, 28, 28, 1), dtype=np.float32)
    labels = random.integers(10, size=len(images))
    model.fit(images[: BATCH * WARM_UP], labels[: BATCH * WARM_UP], BATCH, verbose=0)
    started = time.process_time()
    model.fit(images, labels, BATCH, verbose=0)
    print(json.dumps({"images_per_core_second": len(images) / (time.process_time() - started)}))


if __name__ == "__main__":
    main(sys.argv[1])
