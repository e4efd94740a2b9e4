# This configures only where there is a toolkit that launchtune can be built with. bootstrap fetches one elsewhere.
cmake_minimum_required(VERSION 3.25)
project(probe LANGUAGES CXX)
include(../Toolkit.cmake)
