"""The models that are tested and that judge: endpoints, Python functions and local weights."""

from shijin.models.budget import Budget
from shijin.models.pool import Pool
from shijin.models.spec import ModelArgument, ModelSpec, checked_profile, is_at_url, resolve

__all__ = ["Budget", "ModelArgument", "ModelSpec", "Pool", "checked_profile", "is_at_url", "resolve"]
