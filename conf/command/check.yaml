# @package _global_
defaults: [_self_, /config]
