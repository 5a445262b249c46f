"""Models small enough to train in a test, made without any download."""

import string

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    BertTokenizer,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
)

# Like real ones, it drops earlier thinking and adds a newline that the model never samples.
TEMPLATE = """\
{%- if tools %}<|im_start|>system
{{ tools | map(attribute='function.name') | join(' ') }}<|im_end|>
{% endif %}{% for m in messages %}<|im_start|>{{ m.role }}
{{ (m.content or '').split('</think>')[-1] }}
{%- for c in m.tool_calls or [] %}<tool_call>
{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""
TAGS = [f"<{slash}{name}>" for name in ("search", "result", "answer") for slash in ("", "/")]


def save_tiny_model(folder, text="red green blue", width=32, layers=2, seed=0):
    words = Tokenizer(models.BPE())
    words.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    words.decoder = decoders.ByteLevel()
    options = {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet(), "show_progress": False}
    corpus = [text, *text.split(), "system", "user", "assistant"]
    words.train_from_iterator(
        corpus, trainers.BpeTrainer(special_tokens=["<|im_start|>"], **options)
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<|im_end|>", pad_token="<pad>"
    )
    tokenizer.add_tokens(TAGS)
    tokenizer.chat_template = TEMPLATE
    torch.manual_seed(seed)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=width,
        intermediate_size=2 * width,
        num_hidden_layers=layers,
        num_attention_heads=4,
        num_key_value_heads=2,
        tie_word_embeddings=True,
        initializer_range=0.08,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_tiny_encoder(folder, words="", labels=("LABEL_0",), seed=0):
    """It spells out any ASCII word that it does not know, and reads 128 tokens."""
    letters = string.ascii_lowercase + string.digits
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *letters]
    vocabulary += [*(f"##{letter}" for letter in letters), *words.split()]
    numbered = {token: n for n, token in enumerate(dict.fromkeys(vocabulary))}
    BertTokenizer(numbered).save_pretrained(folder)
    torch.manual_seed(seed)
    config = BertConfig(
        vocab_size=len(numbered),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=128,
        initializer_range=0.3,
        id2label=dict(enumerate(labels)),
    )
    BertForSequenceClassification(config).save_pretrained(folder)
    return str(folder)
