!> The C library's threads and semaphores. Each function returns 0 on success.
module posix
    use, intrinsic :: iso_c_binding, only: c_funptr, c_int, c_int64_t, c_intptr_t, c_ptr
    implicit none (type, external)
    private
    public :: pthread_create, pthread_join, sched_yield, sem_init, sem_post, sem_wait

    !> Room for a sem_t.
    type, bind(c), public :: semaphore
        integer(c_int64_t) :: storage(8)
    end type semaphore

    abstract interface
        integer(c_int) function on_semaphore(signal) bind(c)
            import
            implicit none (type, external)
            type(semaphore), intent(inout) :: signal
        end function on_semaphore
    end interface
    procedure(on_semaphore), bind(c, name="sem_post") :: sem_post
    procedure(on_semaphore), bind(c, name="sem_wait") :: sem_wait

    interface
        integer(c_int) function sem_init(signal, is_shared, count) bind(c)
            import
            implicit none (type, external)
            type(semaphore), intent(out) :: signal
            integer(c_int), value :: is_shared, count
        end function sem_init

        integer(c_int) function pthread_create(thread, attributes, start, argument) bind(c)
            import
            implicit none (type, external)
            integer(c_intptr_t), intent(out) :: thread
            type(c_ptr), value :: attributes, argument
            type(c_funptr), value :: start
        end function pthread_create

        integer(c_int) function pthread_join(thread, answer) bind(c)
            import
            implicit none (type, external)
            integer(c_intptr_t), value :: thread
            type(c_ptr), value :: answer
        end function pthread_join

        integer(c_int) function sched_yield() bind(c)
            import
            implicit none (type, external)
        end function sched_yield
    end interface
end module posix
