"""Chat Completions as Ollama, vLLM, llama.cpp and routers really speak it.

The OpenAI SDK and pydantic-ai misread such streams without an error, so each is mended first.
"""
