!> The few things that differ between the compiled variants, and the kinds that they share.
module kinds
    use, intrinsic :: iso_fortran_env, only: compiler_version, int8, int16, int32, int64, &
        real32, real64
    implicit none (type, external)
    private
    public :: int8, int16, int32, int64

    integer, parameter, public :: sp = real32     !< Screens and bounds
    integer, parameter, public :: dp = real64     !< Everything that decides a result
    integer, parameter, public :: wp = DATA_KIND  !< The caller's rows

    !> Points in a panel: the unit of vector work in the screen.
    integer, parameter, public :: lanes = 16
    !> Points that meet a panel at once: as many as the CPU has registers for.
    integer, parameter, public :: tile_points = TILE_POINTS

    integer, parameter, public :: vector_bits = 64 * tile_points
    logical, parameter, public :: has_vnni = vector_bits == 512

    !> Whether this build tests its bounds against the true distances.
    logical, parameter, public :: checked = CHECKED

    character(len=*), parameter, public :: compiler = compiler_version()
end module kinds
