"""Booting is dear, so a guest serves until its kernel complains or a test fails in it."""

import pytest

from court import Court, boot
from debug_kernel import debug_kernel


@pytest.fixture(scope="session")
def kept():
    """Holds the guest that the last test left fit for another."""
    courts = []
    yield courts
    for court in courts:
        court.guest.close()


@pytest.fixture
def court(kept, request):
    court = kept.pop() if kept else Court(boot(debug_kernel(), f"harm-{request.node.name}"))
    failures = request.session.testsfailed
    yield court
    if request.session.testsfailed == failures and court.checks_locks():
        kept.append(court)
    else:
        court.guest.close()
