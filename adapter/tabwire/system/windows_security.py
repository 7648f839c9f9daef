"""Owners and access lists on Windows, as SDDL text. On ctypes, since the subprocess cannot afford pywin32."""

import ctypes
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, byref
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPCWSTR, LPVOID, LPWSTR
from functools import cache

assert sys.platform == "win32"

_OWNER, _ACCESS_LIST, _NOT_INHERITED = 1, 4, 0x80000000
_FILE_OBJECT, _KERNEL_OBJECT = 1, 6
_TOKEN_QUERY, _TOKEN_USER, _SDDL_REVISION = 8, 1, 1
# The system and the administrators, who can take any file, as root can; and two names for whoever owns the file.
_TRUSTED = {"SY", "BA", "OW", "CO"}

_advapi, _kernel = ctypes.WinDLL("advapi32", use_last_error=True), ctypes.WinDLL("kernel32")
_OUT = POINTER(LPVOID)
_kernel.LocalFree.argtypes = [LPVOID]
_kernel.CloseHandle.argtypes = [HANDLE]
_advapi.OpenProcessToken.argtypes = [HANDLE, DWORD, POINTER(HANDLE)]
_advapi.GetTokenInformation.argtypes = [HANDLE, DWORD, LPVOID, DWORD, POINTER(DWORD)]
_advapi.ConvertSidToStringSidW.argtypes = [LPVOID, POINTER(LPWSTR)]
_advapi.GetSecurityDescriptorDacl.argtypes = [LPVOID, POINTER(BOOL), _OUT, POINTER(BOOL)]
_advapi.GetSecurityInfo.argtypes = [HANDLE, DWORD, DWORD, _OUT, _OUT, _OUT, _OUT, _OUT]
_advapi.GetNamedSecurityInfoW.argtypes = [LPCWSTR, DWORD, DWORD, _OUT, _OUT, _OUT, _OUT, _OUT]
_advapi.SetNamedSecurityInfoW.argtypes = [LPCWSTR, DWORD, DWORD, LPVOID, LPVOID, LPVOID, LPVOID]
_from_sddl = _advapi.ConvertStringSecurityDescriptorToSecurityDescriptorW
_from_sddl.argtypes = [LPCWSTR, DWORD, _OUT, LPVOID]
_to_sddl = _advapi.ConvertSecurityDescriptorToStringSecurityDescriptorW
_to_sddl.argtypes = [LPVOID, DWORD, DWORD, POINTER(LPWSTR), LPVOID]


class _SecurityAttributes(ctypes.Structure):
    _fields_ = (("length", DWORD), ("descriptor", LPVOID), ("inherit", BOOL))


@cache
def this_user() -> str:
    """As SDDL spells it, which for a built-in account is not its number."""
    token, user, sid = HANDLE(), (LPVOID * 32)(), LPWSTR()
    _require(_advapi.OpenProcessToken(HANDLE(-1), _TOKEN_QUERY, byref(token)))
    _require(_advapi.GetTokenInformation(token, _TOKEN_USER, user, ctypes.sizeof(user), byref(DWORD())))
    _kernel.CloseHandle(token)
    _require(_advapi.ConvertSidToStringSidW(user[0], byref(sid)))
    with _descriptor(f"O:{_taken(sid)}") as descriptor:
        return _spelled(descriptor, _OWNER).removeprefix("O:")


@contextmanager
def owner_only() -> Iterator[int]:
    """The address of security attributes that admit this user and nobody else."""
    with _descriptor(f"O:{this_user()}D:P(A;;FA;;;{this_user()})") as descriptor:
        attributes = _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor, False)
        yield ctypes.addressof(attributes)


def owner_of(target: str | int) -> str:
    return _security_of(target, _OWNER).removeprefix("O:")


def admitted_to(target: str | int) -> set[str]:
    """Whom the access list of a path or a handle lets in. Without a list, that is everyone."""
    entries = re.findall(r"\((\w+);(?:[^;]*;){4}([^;)]*)", _security_of(target, _ACCESS_LIST))
    return {trustee for kind, trustee in entries if kind != "D"} if entries else {"WD"}


def keep_private(directory: str) -> None:
    trusted = _TRUSTED | {this_user()}
    if owner_of(directory) not in trusted:
        raise PermissionError(f"{directory} belongs to another user")
    # Setting the list walks the whole tree, so a list that is already right is left alone.
    if not admitted_to(directory) <= trusted:
        set_access(directory, f"(A;OICI;FA;;;{this_user()})(A;OICI;FA;;;SY)")


def set_access(directory: str, sddl_entries: str) -> None:
    with _descriptor(f"D:P{sddl_entries}") as descriptor:
        entries = LPVOID()
        _require(_advapi.GetSecurityDescriptorDacl(descriptor, byref(BOOL()), byref(entries), byref(BOOL())))
        parts = _ACCESS_LIST | _NOT_INHERITED
        if code := _advapi.SetNamedSecurityInfoW(directory, _FILE_OBJECT, parts, None, None, entries, None):
            raise ctypes.WinError(code)


def _security_of(target: str | int, part: int) -> str:
    named, descriptor = isinstance(target, str), LPVOID()
    get, kind = (_advapi.GetNamedSecurityInfoW, _FILE_OBJECT) if named else (_advapi.GetSecurityInfo, _KERNEL_OBJECT)
    if code := get(target, kind, part, None, None, None, None, byref(descriptor)):
        raise ctypes.WinError(code)
    try:
        return _spelled(descriptor, part)
    finally:
        _kernel.LocalFree(descriptor)


@contextmanager
def _descriptor(sddl: str) -> Iterator[LPVOID]:
    descriptor = LPVOID()
    _require(_from_sddl(sddl, _SDDL_REVISION, byref(descriptor), None))
    try:
        yield descriptor
    finally:
        _kernel.LocalFree(descriptor)


def _spelled(descriptor: LPVOID, part: int) -> str:
    text = LPWSTR()
    _require(_to_sddl(descriptor, _SDDL_REVISION, part, byref(text), None))
    return _taken(text)


def _taken(text: LPWSTR) -> str:
    value = text.value or ""
    _kernel.LocalFree(text)
    return value


def _require(succeeded: int) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())
