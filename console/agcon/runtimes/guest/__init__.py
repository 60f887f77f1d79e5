"""Running an SDK under the interpreter that the user names, where agcon is not installed.

One nursery for each interpreter imports the SDK, and forks a worker for each conversation. A
worker has the caller's environment, the workspace as its directory, and a session of its own.

Packages named `inside` run there. They keep to Python 3.10 and import none of agcon's pydantic
models, and neither do the `__init__` modules above them.
"""
