# @package _global_
port: 5000
