#!/usr/bin/env bash
# Unpacks the Debian 12 font packages that the shipped weights are trained with: fonts.sh FOLDER
set -euo pipefail
names=(
    adf-baskervald adf-gillius adf-universalis allerta arphic-gbsn00lp arphic-ukai averia-sans-gwf
    bebas-neue cabin cabinsketch cantarell cherrybomb comfortaa comic-neue courier-prime
    crosextra-carlito dancingscript dejavu-core dosis dotgothic16 ebgaramond freefont-ttf
    hosny-amiri humor-sans inter jetbrains-mono kacst-one karla kaushanscript kouzan-mouhitsu lato
    league-spartan leckerli-one lemonada liberation2 linuxlibertine lobster lobstertwo lxgw-wenkai
    manrope motoya-l-maruberi mplus nanum noto-cjk noto-cjk-extra oldstandard open-sans paratype
    play quicksand rampart reggae roboto-slab roboto-unhinted rocknroll seto smiley-sans staypuft
    tomsontalks urw-base35 vollkorn woowa-bm wqy-microhei yanone-kaffeesatz yusei-magic
)
mkdir -p "$1" && cd "$1"
apt-get download "${names[@]/#/fonts-}"
for package in *.deb; do
    dpkg --extract "$package" "${package%%_*}" && rm "$package"
done
