/* setup.py includes this first, so that a wheel built on Python 3.12 or 3.13 also runs on 3.11.
 *
 * Their headers return None, True and False without a new reference, even under 3.11's limited API.
 * On 3.11 those objects are not immortal, so enough calls would free them and abort the process.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED
#define Py_RETURN_NONE return Py_NewRef(Py_None)
#define Py_RETURN_TRUE return Py_NewRef(Py_True)
#define Py_RETURN_FALSE return Py_NewRef(Py_False)
#define Py_RETURN_NOTIMPLEMENTED return Py_NewRef(Py_NotImplemented)
