# The demo is Zhang et al.'s experiment: German, Spanish and Italian documents teach, and French
# sees only sentences.
# The corpus is synthetic, and is built to have an effect.
# The model's size and steps are those of the `tiny` preset.
corpus: stories
direction: en-xx
setting: N21
students: fr
context: concat
model: tiny
