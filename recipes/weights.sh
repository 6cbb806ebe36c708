#!/usr/bin/env bash
# Trains the shipped weights: recipes/weights.sh DATA FONTS RUNS STAGE...
# DATA is as docs/model-card.md describes it, and fonts.sh makes FONTS. The stages are listed at the
# end, in their order. Each resumes. Those that `train` use one core, and the others need a GPU.
set -euo pipefail
mkdir -p "$3"
fonts=$(realpath "$2") runs=$(realpath "$3") root=$(realpath "$(dirname "$0")/..")
cd "$1"
export MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=2147483647  # or each step faults its memory in

# The start is release 0.2.0, whose own recipe trains from random weights.
start=$runs/src/unletter/weights
[[ -d $start ]] || git -C "$root" archive b4faa49 src/unletter/weights | tar -x -C "$runs"

# A folder that is named again is drawn from more often.
drawings=(artwork/comic-art artwork/line-art)
grounds=(photos artwork/garments "${drawings[@]}" "${drawings[@]}" artwork/textures{,,,})
photos=(photos{,,,} artwork/garments artwork/comic-art artwork/textures{,,,})
boxed=(boxed photos "${grounds[@]}" "${drawings[@]}"{,,})

export_run() { python "$root/recipes/export.py" "$runs/$1" "$2"; }

train() {
    python -m unletter train --config "$root/recipes/$stage.toml" --fonts "$fonts" \
        -o "$runs/$stage" "$@"
    export_run "$stage" "$runs/$stage.model"
}

train_on_gpu() {
    python "$root/recipes/train.py" "$root/recipes/$stage.toml" "$fonts" "$runs/$stage" "$@"
    export_run "$stage" "$runs/$stage.model"
}

for stage in "${@:4}"; do
    case $stage in
    eraser-1) train "${grounds[@]}" --init "$start/eraser" ;;
    eraser-2) train photos "${grounds[@]}" --init "$runs/eraser-1.model" ;;
    eraser-3) train photos "${grounds[@]}" --init "$runs/eraser-2.model" ;;
    unblender-1) train "${photos[@]}" --init random ;;
    unblender-2) train "${photos[@]}" --init "$runs/unblender-1.model" ;;
    locator-1) train "${boxed[@]}" --init "$start/locator" ;;
    locator-2) train "${boxed[@]}" --init "$runs/locator-1.model" ;;
    ship)
        export_run eraser-3 "$root/src/unletter/weights/eraser"
        export_run locator-2 "$root/src/unletter/weights/locator"
        export_run unblender-2 "$root/src/unletter/weights/unblender"
        python "$root/recipes/quantise.py" "$root/recipes/eraser-3.toml" "$fonts" \
            "$root/src/unletter/weights/eraser" photos "${grounds[@]}"
        ;;
    decision) python "$root/recipes/decision.py" "$root/recipes/locator-2.toml" "$fonts" 1200 "${boxed[@]}" ;;
    # The shipped weights have not been through these yet.
    eraser-4) train_on_gpu "$runs/eraser-3.model" photos "${grounds[@]}" ;;
    inpainter-1) train_on_gpu "$start/inpainter" "${photos[@]}" "${drawings[@]}" ;;
    locator-3) train_on_gpu "$runs/locator-2.model" "${boxed[@]}" ;;
    *) echo "no such stage: $stage" >&2 && exit 2 ;;
    esac
done
