#!/bin/sh
# A policy-rc.d that forbids starting services; see install-packages.sh.
exit 101
