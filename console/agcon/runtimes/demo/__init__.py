from agcon.runtimes.builtin import BuiltinRuntime as DemoRuntime  # noqa
