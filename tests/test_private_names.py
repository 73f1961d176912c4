"""Names that we use and their libraries do not promise to keep. Each failure says which file must follow."""

import asyncio
from functools import reduce
from importlib import import_module
from importlib.metadata import version

import numba
import numpy as np
import pytest
import torch

from nextclick.streams.kafka.client.connection import KafkaConnection

FAUST_DRIVER = "faust.transport.drivers.aiokafka"
NAMES = {
    "recommenders/kernels/cache.py": [
        "numba.core.compiler:CompileResult._rebuild",
        "numba.core.compiler:CompileResult._reduce",
        "numba.core.serialize:dumps",
    ],
    "recommenders/kernels/compiler.py": ["numba.core.event:Listener", "numba.core.event:register"],
    "recommenders/kernels/instructions.py": [
        f"numba.core.cgutils:{name}"
        for name in ("get_or_insert_function", "raw_memcpy", "voidptr_t", "int32_t", "intp_t", "true_bit")
    ],
    "recommenders/kernels/pipeline.py": [
        "numba.core.codegen:CPUCodegen._function_pass_manager",
        "numba.core.codegen:CPUCodegen._module_pass_manager",
        "numba.core.codegen:JITCodeLibrary._finalize_final_module",
        "numba.core.codegen:JITCodeLibrary._optimize_final_module",
        "numba.core.codegen:JITCodeLibrary._optimize_functions",
        "numba.core.compiler:Compiler.define_pipelines",
        "numba.core.compiler:Flags.get_mangle_string",
        "numba.core.compiler:compile_extra",
        "numba.core.cpu:CPUContext.insert_user_function",
        "numba.core.registry:CPUDispatcher.fold_argument_types",
        "numba.core.registry:CPUDispatcher.get_call_template",
        "numba.core.registry:CPUDispatcher.get_overload",
        "numba.core.typing:make_concrete_template",
    ],
    "streams/kafka/monitor/faust_stream.py": [
        f"{FAUST_DRIVER}:Consumer._new_consumer_thread",
        f"{FAUST_DRIVER}:AIOKafkaConsumerThread._consumer",
        f"{FAUST_DRIVER}:AIOKafkaConsumerThread._create_client_consumer",
        f"{FAUST_DRIVER}:AIOKafkaConsumerThread.on_thread_stop",
        "faust:App._init_fixups",
    ],
}


def gone(library, name, user):
    return f"{library} {version(library)} no longer has {name}, which {user} uses"


@pytest.mark.parametrize(("user", "name"), [(user, name) for user, names in NAMES.items() for name in names])
def test_a_name_is_still_there(user, name):
    module, attributes = name.split(":")
    try:
        reduce(getattr, attributes.split("."), import_module(module))
    except (ImportError, AttributeError):
        pytest.fail(f"{name} is gone, and {user} uses it")


def test_a_numba_dispatcher_holds_its_cache():
    assert hasattr(numba.njit(lambda: 0), "_cache"), gone("numba", "Dispatcher._cache", "kernels/compiler.py")


def test_numba_can_compile_without_reference_counts():
    from numba.core.cpu import CPUTargetOptions

    assert hasattr(CPUTargetOptions, "_nrt"), gone("numba", "the option _nrt", "kernels/compiler.py")


def test_torch_multiplies_bytes():
    """The product only runs on some processors, so no other test is sure to reach it."""
    assert hasattr(torch, "_int_mm"), gone("torch", "_int_mm", "neural/catalogue/bounds.py")
    left = torch.full((3, 4), 127, dtype=torch.int8)
    right = torch.full((5, 4), -1, dtype=torch.int8)
    assert np.array_equal(torch._int_mm(left, right.T), np.full((3, 5), -508))


def test_an_aiokafka_consumer_holds_the_size_of_its_fetches():
    from aiokafka import AIOKafkaConsumer

    async def size():
        consumer = AIOKafkaConsumer(max_partition_fetch_bytes=7)
        await consumer.stop()
        return getattr(consumer, "_max_partition_fetch_bytes", None)

    assert asyncio.run(size()) == 7, gone("aiokafka", "_max_partition_fetch_bytes", "monitor/faust_stream.py")


def test_a_kafka_producer_has_a_sender_that_can_be_stopped(kafka_broker):
    producer = KafkaConnection(kafka_broker).producer()
    sender = getattr(producer, "_sender", None)
    producer.close()
    for name in ("force_close", "join"):
        assert hasattr(sender, name), gone("kafka-python", f"KafkaProducer._sender.{name}", "client/connection.py")
