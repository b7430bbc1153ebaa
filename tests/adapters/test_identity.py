"""An identity ends with its block, wherever and in whatever order that ends."""

import asyncio
from contextvars import Context

from boundary_adapters._identity import acting_as, current_options, for_one_request
from boundary_core import Principal

ANA, BEN, SERVICE = (Principal(id=name) for name in ("ana", "ben", "service"))


def acting():
    return current_options().get("principal")


def paused_as(principal):
    with acting_as(principal):
        yield


def test_an_inner_block_replaces_the_outer_until_it_ends():
    with acting_as(ANA, purpose="brief"):
        with acting_as(BEN):
            assert current_options() == {"principal": BEN}
        assert current_options() == {"principal": ANA, "purpose": "brief"}
    assert current_options() == {}


def test_blocks_that_end_out_of_order_leave_nothing():
    ben, ana = paused_as(BEN), paused_as(ANA)
    next(ben), next(ana)
    list(ben)
    assert acting() is ANA
    list(ana)
    assert current_options() == {}


def test_a_block_may_end_in_another_context():
    began, ana = Context(), paused_as(ANA)
    began.run(next, ana)
    with acting_as(BEN):
        list(ana)
        assert acting() is BEN
    assert began.run(acting) is None


def test_a_task_that_outlives_its_request_keeps_only_what_restricts():
    async def look():
        return current_options()

    async def main():
        with acting_as(SERVICE):
            with for_one_request(ANA, permission_to_answer=True, purpose="brief"):
                assert (await asyncio.create_task(look()))["principal"] is ANA
                permitted = asyncio.create_task(look())
            with for_one_request(ANA, permission_to_answer=False):
                refused = asyncio.create_task(look())
            return await permitted, await refused

    assert asyncio.run(main()) == ({"purpose": "brief"}, {"permission_to_answer": False})


def test_tasks_that_are_started_in_blocks_and_awaited_later_keep_their_principals():
    async def look():
        return current_options()["principal"]

    async def main():
        tasks = []
        for who in (ANA, SERVICE):
            with acting_as(who):
                tasks.append(asyncio.create_task(look()))
        return await asyncio.gather(*tasks)

    assert asyncio.run(main()) == [ANA, SERVICE]
