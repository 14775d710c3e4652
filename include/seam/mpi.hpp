#pragma once

/// @file
/// Arrays spread over MPI ranks and the engine for their tiles, and everything in seam.hpp.

#include <seam/mpi/distributed_array.hpp>
#include <seam/mpi/mpi_engine.hpp>
#include <seam/seam.hpp>
