"""Saves a tiny untrained ACT policy, whose actions stay near 50, in the folder that is named."""

import sys

import torch
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.factory import make_pre_post_processors

config = ACTConfig(
    input_features={
        "observation.state": PolicyFeature(FeatureType.STATE, (6,)),
        "observation.images.front": PolicyFeature(FeatureType.VISUAL, (3, 120, 160)),
    },
    output_features={"action": PolicyFeature(FeatureType.ACTION, (6,))},
    pretrained_backbone_weights=None,
    dim_model=16,
    dim_feedforward=16,
    n_heads=1,
    n_encoder_layers=1,
    use_vae=False,
    device="cpu",
)
stats = {"action": {"mean": torch.full((6,), 50.0), "std": torch.ones(6)}}
for part in (ACTPolicy(config), *make_pre_post_processors(config, dataset_stats=stats)):
    part.save_pretrained(sys.argv[1])
