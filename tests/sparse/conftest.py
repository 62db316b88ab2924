import pytest

from tests.sparse.product import Product, Settings


@pytest.fixture
def product(kernels, rng, assert_close, dtype):
    """Makes a Product in the cell's dtype from patterns and the fields of Settings."""
    return lambda patterns, **settings: Product(
        kernels, rng, assert_close, dtype.numpy, patterns, Settings(**settings)
    )
