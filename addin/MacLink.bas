Attribute VB_Name = "MacLink"
' On Mac, a request and its answer travel in a file: AppleScript loses error cells, and may cut
' long text. The file is one line of ASCII. cmcore/excel/link.py describes it.
Option Explicit

Private Const HIGH As Double = 67108864#
Private Const LOW As Double = 268435456#

' Excel's own container, where it needs no permission.
Public Function LinkFolder() As String
    If IsFromFormula() Then Exit Function
    LinkFolder = Environ("HOME")
End Function

' If this fails the request stays in the file, and Python sees that it is no answer.
Public Sub ServeFile(ByVal fileName As String)
    Dim path As String, words As Variant, at As Long, asked(0 To 6) As Variant, n As Long
    On Error GoTo unanswered
    path = LinkFolder() & "/" & fileName
    words = Split(FirstLine(path), "|")
    For n = 0 To 6
        asked(n) = NextItem(words, at)
    Next n
    PutLine path, "answer|" & Spelled(Serve(asked(0), asked(1), asked(2), asked(3), asked(4), asked(5), asked(6)))
unanswered:
End Sub

Private Function FirstLine(ByVal path As String) As String
    Dim channel As Integer, text As String
    channel = FreeFile
    Open path For Input As #channel
    Line Input #channel, text
    Close #channel
    FirstLine = text
End Function

Private Sub PutLine(ByVal path As String, ByVal text As String)
    Dim channel As Integer
    channel = FreeFile
    Open path For Output As #channel
    Print #channel, text
    Close #channel
End Sub

' A value or a grid of them. It moves at to the word after it.
Private Function NextItem(ByRef words As Variant, ByRef at As Long) As Variant
    Dim size As Variant, grid() As Variant, r As Long, c As Long
    If Left$(words(at), 1) = "g" Then
        size = Split(Mid$(words(at), 2), " ")
        ReDim grid(1 To CLng(size(0)), 1 To CLng(size(1)))
        For c = 1 To UBound(grid, 2)
            For r = 1 To UBound(grid, 1)
                at = at + 1
                If words(at) <> "t" Then grid(r, c) = ValueOf(words(at))
            Next r
        Next c
        NextItem = grid
    Else
        NextItem = ValueOf(words(at))
    End If
    at = at + 1
End Function

Private Function ValueOf(ByVal word As String) As Variant
    Dim parts As Variant
    Select Case Left$(word, 1)
        Case "n"
            parts = Split(Mid$(word, 2), " ")
            ValueOf = (Val(parts(0)) + Val(parts(1)) / LOW) / HIGH * 2 ^ Val(parts(2))
        Case "t": ValueOf = Unescaped(Mid$(word, 2))
        Case "b": ValueOf = (word = "b1")
    End Select
End Function

Private Function Unescaped(ByVal text As String) As String
    Dim parts As Variant, n As Long
    If text = "" Then Exit Function
    parts = Split(text, "\")
    For n = 1 To UBound(parts)
        parts(n) = ChrW(CLng(Left$(parts(n), 5))) & Mid$(parts(n), 6)
    Next n
    Unescaped = Join(parts, "")
End Function

Private Function Spelled(ByVal answer As Variant) As String
    Dim words() As String, n As Long
    ReDim words(0 To UBound(answer))
    For n = 0 To UBound(answer)
        If IsArray(answer(n)) Then
            words(n) = GridWords(answer(n))
        Else
            words(n) = WordFor(answer(n))
        End If
    Next n
    Spelled = Join(words, "|")
End Function

' For Each goes down each column in turn.
Private Function GridWords(ByVal grid As Variant) As String
    Dim words() As String, cell As Variant, n As Long
    ReDim words(0 To UBound(grid, 1) * UBound(grid, 2))
    words(0) = "g" & UBound(grid, 1) & " " & UBound(grid, 2)
    For Each cell In grid
        n = n + 1
        If Not IsEmpty(cell) Then words(n) = WordFor(cell)
    Next cell
    GridWords = Join(words, "|")
End Function

Private Function WordFor(ByVal cell As Variant) As String
    Select Case VarType(cell)
        Case vbDouble, vbLong, vbInteger: WordFor = "n" & Digits(cell)
        Case vbString: WordFor = "t" & Escaped(cell)
        Case vbEmpty: WordFor = ""
        Case vbBoolean: WordFor = IIf(cell, "b1", "b0")
        Case vbDate: WordFor = "d" & Digits(CDbl(cell))
        Case vbCurrency: WordFor = "c" & Digits(CDbl(cell))
        Case vbError: WordFor = "e" & CLng(cell)
        Case Else: Err.Raise 13
    End Select
End Function

' VBA writes only 15 digits of a number, so it goes as whole numbers that lose nothing.
Private Function Digits(ByVal number As Double) As String
    Dim power As Long, scaled As Double
    If number <> 0 Then power = Int(Log(Abs(number)) / Log(2))
    scaled = number / 2 ^ power * HIGH
    Digits = CLng(Fix(scaled)) & " " & CLng((scaled - Fix(scaled)) * LOW) & " " & power
End Function

Private Function Escaped(ByVal text As String) As String
    Dim letters() As String, n As Long, code As Long
    Escaped = text
    If Not text Like "*[! -z]*" And InStr(text, "\") = 0 Then Exit Function
    ReDim letters(1 To Len(text))
    For n = 1 To Len(text)
        letters(n) = Mid$(text, n, 1)
        ' AscW is negative for the upper half of the codes.
        code = (AscW(letters(n)) + 65536) Mod 65536
        If code < 32 Or code > 122 Or code = 92 Then letters(n) = "\" & Right$("0000" & code, 5)
    Next n
    Escaped = Join(letters, "")
End Function
