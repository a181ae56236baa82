# SPDX-License-Identifier: MIT
# Builds an example against an installed whet, with each of its libraries.
cmake_minimum_required(VERSION 3.25)
project(outside C)
find_package(whet 0.1 REQUIRED)

add_executable(symbolize ../symbolize.c)
target_link_libraries(symbolize PRIVATE whet::whet)

add_executable(symbolize-static ../symbolize.c)
target_link_libraries(symbolize-static PRIVATE whet::static)
