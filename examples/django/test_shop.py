import pytest
from shop.models import Customer


@pytest.mark.django_db
def test_hermetic():
    """pytest-django rolls this back."""
    Customer.objects.create(email="tidy@example.com")


@pytest.mark.django_db
def test_leaky():
    """A thread has its own connection, so its row stays, and fails the next run on the database."""
    from concurrent.futures import ThreadPoolExecutor

    ThreadPoolExecutor().submit(Customer.objects.create, email="leak@example.com").result()
