#!/bin/sh
# Runs the compile command that it is given, then adds to its depfile the headers that only device code reads.
# For HIP, clang's depfile covers the host alone, and -MD is ignored on the device.
"$@" || exit

depfile='' for_gpu='' option=''
for word; do
    shift
    case $option in
        -MF) depfile=$word ;;
        -MT | -MQ | -o) ;;
        *)
            case $word in
                -MF | -MT | -MQ | -o) option=$word && continue ;;
                -MD | -MMD | -c) continue ;;
                --offload-arch=* | --cuda-gpu-arch=gfx* | --amdgpu-target=*) for_gpu=yes ;;
            esac
            set -- "$@" "$word"
            ;;
    esac
    option=
done
[ "$for_gpu" ] && [ "$depfile" ] || exit 0

trap 'rm -f "$depfile.i" "$depfile.device" "$depfile.both"' EXIT
"$@" --cuda-device-only -E -w -o "$depfile.i" -Xclang -dependency-file -Xclang - \
    -Xclang -MT -Xclang device -Xclang -sys-header-deps > "$depfile.device" || exit
# They go into the first rule, since CMake's Makefiles read no other.
{
    sed -n '1s/: .*/: \\/p' "$depfile"
    sed -e 's/^device://' -e 's/ *\\$//' -e 's/$/ \\/' "$depfile.device"
    sed '1s/.*: / /' "$depfile"
} > "$depfile.both" && mv "$depfile.both" "$depfile"
