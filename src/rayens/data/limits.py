"""The most that rayens reads, checked before the memory is taken."""

from rayens.errors import InputError

MIN_SIDE = 8
MAX_SIDE = 512  # an image has at most MAX_SIDE² pixels, in any proportions
MAX_PICTURE_PIXELS = 120_000_000  # of a picture file, before it is scaled down
MAX_ROWS = 10_000_000
MAX_BYTES = 16 * 2**30  # of a file or an archive once unpacked, and of a split's pixels
MAX_LINE = 32 * 2**20  # characters


def check_size(origin: str, rows: int, size: int) -> None:
    """Refuse too many images, or too many bytes."""
    if rows > MAX_ROWS:
        raise InputError(f"{origin}: {rows:,} images, but the limit is {MAX_ROWS:,}. Use a part.")
    if size > MAX_BYTES:
        raise InputError(
            f"{origin}: {size / 2**30:,.1f} GiB once unpacked, but the limit is "
            f"{MAX_BYTES / 2**30:.0f} GiB. Use a part of it."
        )


def check_image(origin: str, height: int, width: int) -> None:
    if min(height, width) < MIN_SIDE:
        raise InputError(
            f"{origin}: images of {height}×{width} are too small; the least is "
            f"{MIN_SIDE}×{MIN_SIDE}. If that is not their size, give it with --shape."
        )
    if height * width > MAX_SIDE**2:
        raise InputError(
            f"{origin}: images of {height}×{width} are too large; the limit is "
            f"{MAX_SIDE}×{MAX_SIDE} pixels. Scale them down."
        )
