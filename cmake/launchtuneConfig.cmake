include(${CMAKE_CURRENT_LIST_DIR}/launchtuneTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/AddHeader.cmake)
