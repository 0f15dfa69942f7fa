cmake_minimum_required(VERSION 3.20)
project(control_loop LANGUAGES CXX)

find_package(recurra REQUIRED)
add_executable(control_loop control_loop.cpp)
target_link_libraries(control_loop PRIVATE recurra::recurra)
