#!/usr/bin/env bash
# Trains the shipped weights: recipes/weights.sh DATA RUNS
# DATA holds photos/, photos-with-text/ and boxed/, as docs/model-card.md describes them.
# Each run uses one core and resumes, so the first three can also run side by side.
set -euo pipefail
data=$1 runs=$2 recipes=$(dirname "$0")
weights=$recipes/../src/unletter/weights

train() { unletter train --config "$recipes/$1.toml" -o "$runs/$1" "${@:2}"; }
ship() { rm -rf "${weights:?}/$2" && cp -r "$runs/$1/model" "$weights/$2"; }

train locator "$data/boxed" "$data/photos"
train inpainter "$data/photos"
train eraser-1 "$data/photos"
[[ -d $runs/locator-early ]] || cp -r "$runs/locator" "$runs/locator-early"
ship locator-early locator  # the later runs study their images with it
train eraser-2 "$data/photos" "$data/photos-with-text" --init "$runs/eraser-1/model"
train eraser-3 "$data/photos" "$data/photos-with-text" --init "$runs/eraser-2/model"
train locator "$data/boxed" "$data/photos" --steps 24000
python "$recipes/average.py" "$runs/locator-mean/model" "$runs"/locator{-early,-early,}/model
ship locator-mean locator
ship inpainter inpainter
ship eraser-3 eraser
