"""Surfaces from a network. A shaper holds all that differs between one kind of network and another."""

from typing import Any

from pcc_ros.models.compact import CompactAnchorFormer
from pcc_ros.models.field import FieldNet
from pcc_ros.shapers.compact import CompactShaper
from pcc_ros.shapers.field import FieldShaper
from pcc_ros.shapers.published import PublishedShaper
from pcc_ros.shapers.shaper import Shaper


def shaper_for(model: Any, exact_boxes: bool) -> Shaper:
    if isinstance(model, CompactAnchorFormer):
        return CompactShaper(model, exact_boxes)
    return FieldShaper(model) if isinstance(model, FieldNet) else PublishedShaper(model)
