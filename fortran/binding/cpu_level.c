/* Tells which x86-64 microarchitecture level the CPU and the operating system support. */
#include <Python.h>

static PyObject *level(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
#ifdef BUILT_FOR_LEVELS
    if (__builtin_cpu_supports("x86-64-v4") && __builtin_cpu_supports("avx512vnni"))
        return PyUnicode_FromString("avx512");
    if (__builtin_cpu_supports("x86-64-v3")) return PyUnicode_FromString("avx2");
#endif
    return PyUnicode_FromString("baseline");
}

static PyMethodDef methods[] = {
    {"level", level, METH_NOARGS, "The highest instruction set that is both built and usable."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_cpu", .m_methods = methods};

PyMODINIT_FUNC PyInit__cpu(void) { return PyModuleDef_Init(&definition); }
