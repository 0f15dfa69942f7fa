cmake_minimum_required(VERSION 3.20)
project(detect_voice LANGUAGES C)

find_package(recurra REQUIRED)
add_executable(detect_voice detect_voice.c)
target_link_libraries(detect_voice PRIVATE recurra::recurra)
