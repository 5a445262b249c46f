"""A tiny random model of each family, whose windows are shorter than any test's episodes."""

import torch
import transformers as t

WINDOW = 5
_TEXT = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "initializer_range": 0.15,
    "pad_token_id": None,
    "bos_token_id": None,
    "eos_token_id": None,
}
_VISION = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "image_size": 28,
    "patch_size": 14,
}
_SLIDING = {"sliding_window": WINDOW, "layer_types": ["sliding_attention", "full_attention"]}
_EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
_GEMMA4 = _SLIDING | {
    "num_hidden_layers": 4,
    "layer_types": 2 * _SLIDING["layer_types"],
    "num_kv_shared_layers": 2,
    "global_head_dim": 16,
    "attention_k_eq_v": True,
    "num_global_key_value_heads": 1,
    "hidden_size_per_layer_input": 4,
    "vocab_size_per_layer_input": 512,
    "final_logit_softcapping": 2.0,
    "pad_token_id": 0,
}
_LLAMA4 = _EXPERTS | {
    "intermediate_size_mlp": 48,
    "attention_chunk_size": WINDOW,
    "no_rope_layers": [1, 0],
    "floor_scale": 30,
    "attn_scale": 2.0,
}
_LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [9.0] * 4}

FAMILIES = {
    "gemma2": lambda text: t.Gemma2Config(**text | _SLIDING, attn_logit_softcapping=0.5),
    "gemma3": lambda text: t.Gemma3Config(
        text_config=text | _SLIDING, vision_config=_VISION, mm_tokens_per_image=1
    ),
    "gemma4": lambda text: t.Gemma4Config(text_config=text | _GEMMA4),
    "llama4": lambda text: t.Llama4Config(text_config=text | _LLAMA4, vision_config=_VISION),
    "mistral3": lambda text: t.Mistral3Config(
        text_config=text | {"model_type": "mistral", "sliding_window": WINDOW},
        vision_config=_VISION | {"model_type": "pixtral"},
    ),
    "qwen3_moe": lambda text: t.Qwen3MoeConfig(**text | _EXPERTS, moe_intermediate_size=16),
    "gpt_oss": lambda text: t.GptOssConfig(
        **text | _SLIDING | _EXPERTS | {"intermediate_size": 32}
    ),
    "seed_oss": lambda text: t.SeedOssConfig(**text, residual_dropout=0.5),
    "lfm2": lambda text: t.Lfm2Config(**text, layer_types=["conv", "full_attention"]),
    "phi3": lambda text: t.Phi3Config(
        **text, original_max_position_embeddings=12, rope_parameters=_LONG_ROPE
    ),
}


def loader_for(config):
    has_parts = config.get_text_config() is not config
    return t.AutoModelForImageTextToText if has_parts else t.AutoModelForCausalLM


def save_family(name, tiny, folder):
    """With the tokenizer of the model in `tiny`."""
    tokenizer = t.AutoTokenizer.from_pretrained(tiny)
    config = FAMILIES[name](_TEXT | {"vocab_size": len(tokenizer)})
    torch.manual_seed(0)
    loader_for(config).from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if config.get_text_config() is not config:
        (folder / "preprocessor_config.json").write_text("{}")
    return str(folder)
