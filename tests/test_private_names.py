"""Names that we use and their libraries do not promise to keep. Each failure says which file must follow."""

from functools import reduce
from importlib import import_module
from importlib.metadata import version

import numba
import pytest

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
        "numba.core.codegen:CPUCodegen._pass_builder",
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
        "numba.core.registry:CPUDispatcher.typeof_pyval",
        "numba.core.typing:make_concrete_template",
    ],
    "recommenders/neural/tiles.py": [
        "numba.core.codegen:get_host_cpu_features",
        *(f"numba.core.cgutils:{name}" for name in ("unpack_tuple", "alloca_once_value", "for_range")),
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
    assert hasattr(numba.njit(lambda: 0), "_cache"), gone("numba", "Dispatcher._cache", "kernels/pipeline.py")


def test_numba_can_compile_without_reference_counts():
    from numba.core.cpu import CPUTargetOptions

    assert hasattr(CPUTargetOptions, "_nrt"), gone("numba", "the option _nrt", "kernels/compiler.py")


def test_a_kafka_producer_has_a_sender_that_can_be_stopped(kafka_broker):
    producer = KafkaConnection(kafka_broker).producer()
    sender = getattr(producer, "_sender", None)
    producer.close()
    for name in ("force_close", "join"):
        assert hasattr(sender, name), gone("kafka-python", f"KafkaProducer._sender.{name}", "client/connection.py")
